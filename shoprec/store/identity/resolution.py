"""The updates that must follow any change to the fact tables."""

from sqlite3 import Connection

import numpy as np

from shoprec.store.blocklist import sync_item_availability
from shoprec.store.bulk import IntArray, read_ref_mapping
from shoprec.store.catalog_writer import zero_superseded_tags
from shoprec.store.facts.changes import Changes
from shoprec.store.facts.derivation import derive_facts
from shoprec.store.identity.catalog import resolve_items
from shoprec.store.identity.users import resolve_users
from shoprec.store.queries.health import update_cached_counts
from shoprec.store.search_index import rebuild_search_index


def rebuild_derived_tables(connection: Connection, changes: Changes | None = None) -> None:
    """Resolve item and user references, derive the facts that this or `changes` affects, and refresh the counts."""
    changes = changes or Changes()
    previous_items, previous_users = (read_ref_mapping(connection, entity) for entity in ("product", "shopper"))
    resolve_items(connection, changes.import_ids)
    rebuild_search_index(connection)
    resolve_users(connection)
    changes.items = _find_reassigned_refs(previous_items, read_ref_mapping(connection, "product"))
    changes.users = _find_reassigned_refs(previous_users, read_ref_mapping(connection, "shopper"))
    derive_facts(connection, changes)
    zero_superseded_tags(connection)
    sync_item_availability(connection)
    update_cached_counts(connection)


def _find_reassigned_refs(previous_mapping: IntArray, mapping: IntArray) -> IntArray:
    """Return the references that were resolved before and have another entity now, and any that were split off."""
    previous_mapping = np.pad(previous_mapping, (0, len(mapping) - len(previous_mapping)), constant_values=-1)
    return np.flatnonzero((previous_mapping != 0) & (previous_mapping != mapping))
