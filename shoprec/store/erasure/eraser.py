"""Erases a person, and repeats the recorded erasures on a database that lacks them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from shoprec.errors import ShoprecError
from shoprec.messages.erasure import READER_ACTIVE
from shoprec.store import tombstones
from shoprec.store.artifacts import erase_from_artifacts
from shoprec.store.connection import (
    begin_transaction,
    fetch_column,
    fetch_value,
    get_connection_path,
    get_metadata,
    set_metadata,
    truncate_wal,
)
from shoprec.store.erasure import derived, facts
from shoprec.store.erasure.facts import IN_ARRAY, ErasureScope
from shoprec.store.erasure.person import Person, build_shared_address_key, identify_person
from shoprec.store.event_log import maintenance
from shoprec.store.event_log.connection import get_log_path, open_event_log
from shoprec.store.identity.resolution import rebuild_derived_tables
from shoprec.store.identity.users import UserResolver
from shoprec.store.revenue import experiments
from shoprec.store.tables import delete_unused_refs
from shoprec.store.upgrade import delete_upgrade_backups

CHECKPOINT_TIMEOUT_SECONDS = 60
LINKS_SQL = """
    select a.ref, h.ref from shopper_links
    join shopper_refs a on a.ref_no = email_ref join shopper_refs h on h.ref_no = shopper_ref
"""


@dataclass
class Erasure:
    """What was deleted from the database and the event log."""

    had_facts: bool
    review_count: int
    item_names: set[str]
    """The ids and titles of the items that only this person's rows named."""
    sources: set[str]
    """The files and sites that the deleted rows came from."""
    live_event_count: int = 0


def erase_user(connection: Connection, user: str, regrade_items: Callable[[], None]) -> tuple[Person, Erasure]:
    """Delete the rows of `user`, a customer id or an address, and write tombstones. Call `compact_database` next.

    If reviews are deleted, `regrade_items` is called in the same transaction to restore their items' grades.
    """
    with begin_transaction(connection):
        links = connection.execute(LINKS_SQL).fetchall()
        links += _query_log(connection, "select distinct email, user_id from identified_rows where email != user_id")
        person = identify_person(UserResolver(connection), user, links)
        tombstones.add_tombstones(connection, map(build_shared_address_key, person.shared_addresses))
        scope = ErasureScope(set(person.refs))
        erasure = _delete_rows(connection, scope)
        if erasure.review_count:
            regrade_items()
    erasure.live_event_count = _erase_live_events(connection, scope)
    return person, erasure


def replay_erasures(connection: Connection) -> None:
    """Erase everything that has a tombstone, after a restore or a killed `forget`. Then compact the database."""
    with begin_transaction(connection):
        tombstones.insert_digests(connection, tombstones.find_unapplied_digests(connection))
        scope, resolver = facts.find_tombstoned_facts(connection), UserResolver(connection)
        for column in ("user_id", "email"):
            rows = _query_log(connection, f"select distinct {column} from identified_rows where {column} is not null")
            scope.user_aliases |= resolver.find_forgotten([alias for (alias,) in rows])
        for column in ("session_id", "visitor_id"):
            rows = _query_log(connection, f"select distinct {column} from events where {column} is not null")
            scope.session_ids |= tombstones.find_forgotten_sessions(resolver, [session_id for (session_id,) in rows])
        erasure = _delete_rows(connection, scope)
    _erase_live_events(connection, scope)
    if erasure.had_facts:
        delete_upgrade_backups(get_connection_path(connection))
        connection.execute("vacuum")


def compact_database(connection: Connection) -> None:
    """Remove the deleted rows from the free pages and the write-ahead log."""
    connection.execute("vacuum")
    if not truncate_wal(connection, CHECKPOINT_TIMEOUT_SECONDS):
        raise ShoprecError(READER_ACTIVE(path=str(get_connection_path(connection))))


def _delete_rows(connection: Connection, scope: ErasureScope) -> Erasure:
    """Extend `scope` with its users' orders, sessions and reviews, delete their rows, and write their tombstones."""
    user_refs = facts.get_user_refs(connection, scope.user_aliases)
    events = facts.get_user_events(connection, user_refs)
    reviews = facts.get_user_reviews(connection, user_refs, scope.review_numbers)
    order_times = {(event["order_id"], event["time"]) for event in events if event["order_id"]}
    scope.order_ids |= {order_id for order_id, _ in order_times}
    scope.session_ids |= {event["session_id"] for event in events if event["session_id"]}
    scope.review_numbers |= {review["review_no"] for review in reviews}
    database_path = get_connection_path(connection)
    linked_ids = maintenance.find_linked_ids(database_path, scope.user_aliases, scope.order_ids, scope.session_ids)
    scope.order_ids, scope.session_ids = set(linked_ids.order_ids), set(linked_ids.session_ids)
    scope.session_ids -= facts.find_shared_sessions(connection, user_refs, scope.session_ids)
    order_sql = f"select distinct order_id, time from identified_rows where order_id {IN_ARRAY}"
    order_times.update(_query_log(connection, order_sql, json.dumps([*scope.order_ids])))
    import_ids = json.dumps(list({row["import_id"] for row in (*events, *reviews)}))
    sources = fetch_column(connection, f"select source from imports where import_id {IN_ARRAY}", import_ids)

    change_count = connection.total_changes
    facts.delete_facts(connection, user_refs, scope)
    experiments.delete_visitors(connection, scope.session_ids)
    erasure = Erasure(connection.total_changes > change_count, len(reviews), set(), set(sources))
    if erasure.had_facts:
        erasure.item_names = _delete_derived_rows(connection)
        derived.delete_item_grades(connection, {review["item_id"] for review in reviews})
        derived.delete_run_warnings(connection, erasure.item_names)
        erase_from_artifacts(connection)
        if any(review["text"] for review in reviews):
            derived.delete_classifier(connection)
        set_metadata(connection, "erasure_count", (get_metadata(connection, "erasure_count") or 0) + 1)

    keys = [
        *scope.user_aliases,
        *facts.build_deleted_order_keys(connection, order_times),
        *map(tombstones.build_session_key, scope.session_ids),
        *facts.build_review_keys(connection, reviews),
    ]
    tombstones.add_tombstones(connection, keys)
    tombstones.save_tombstone_file(connection)
    set_metadata(connection, "erasure_pending", True)
    return erasure


def _delete_derived_rows(connection: Connection) -> set[str]:
    """Delete the unused references and what was published about them. Return the names of the deleted items."""
    names_sql = "select ref from product_refs union select title from product_refs where title is not null"
    previous_names = set(fetch_column(connection, names_sql))
    delete_unused_refs(connection)
    item_names = previous_names.difference(fetch_column(connection, names_sql))
    # An alias that is free text repeats a custom order line. One that is a code stays, since later orders can use it.
    free_texts = json.dumps([name for name in item_names if " " in name or not name.isascii()])
    for table in ("alias_rows", "replaced_alias_rows"):
        connection.execute(f"delete from {table} where kind = 'manual' and alias {IN_ARRAY}", (free_texts,))
    rebuild_derived_tables(connection)
    item_names |= derived.delete_vanished_items(connection)
    derived.delete_unused_reasons(connection)
    is_known_sql = "select 1 from aliases where alias = ?1 union all select 1 from products where title = ?1"
    return {name for name in item_names if not fetch_value(connection, is_known_sql, name)}


def _erase_live_events(connection: Connection, scope: ErasureScope) -> int:
    """Erase `scope` from the event log. The tombstones must be committed, so that the server adds no more events."""
    database_path = get_connection_path(connection)
    erased = maintenance.erase_user_events(database_path, scope.user_aliases, scope.order_ids, scope.session_ids)
    connection.execute("delete from shop where key = 'erasure_pending'")
    return erased.row_count


def _query_log(connection: Connection, sql: str, *parameters: object) -> list[Any]:
    if not get_log_path(database_path := get_connection_path(connection)).exists():
        return []
    with open_event_log(database_path) as log:
        return log.connection.execute(sql, parameters).fetchall()
