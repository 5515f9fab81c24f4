"""Loads files and crawls into the fact tables, each atomically."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from sqlite3 import Connection

import numpy as np
import pandas as pd
from sqlite_utils import Database

from shoprec.errors import InputError
from shoprec.messages import imports as messages
from shoprec.records.deliveries import get_source_name
from shoprec.records.source import SourceData
from shoprec.store.catalog_writer import CatalogWriter, copy_availability, zero_omitted_tags
from shoprec.store.connection import begin_transaction, fetch_column, fetch_value
from shoprec.store.event_log.queries import PRODUCT_CURSOR_KEY
from shoprec.store.facts.changes import Changes
from shoprec.store.facts.contents import save_contents, save_removed_rows
from shoprec.store.facts.orders import record_removed_orders
from shoprec.store.facts.records import EVENT_RECORDS, REVIEW_RECORDS, RecordTable, RecordWriter
from shoprec.store.identity.catalog import get_unknown_alias_targets
from shoprec.store.identity.resolution import rebuild_derived_tables
from shoprec.store.staging import BatchConverter
from shoprec.store.tables import CATALOG_TABLES, LISTINGS, TAGS, CatalogTable
from shoprec.store.undo import delete_expired_undo_rows

MAX_REPORTED_IDS = 5
MAX_CLOCK_SKEW_SECONDS = 86_400  # covers a wrong time zone setting


@dataclass
class ImportResult:
    """The outcome of one file or crawl. `skipped` counts rows by reason, and the other counters by row type."""

    source: str
    import_id: int = 0
    layout: str = ""
    added: Counter[str] = field(default_factory=Counter)
    updated: Counter[str] = field(default_factory=Counter)
    unchanged: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    delisted: int = 0
    problems: list[str] = field(default_factory=list)
    error: str | None = None
    failures: list[str] = field(default_factory=list)
    mapping: dict[str, str] = field(default_factory=dict)
    unread_columns: list[str] = field(default_factory=list)
    encoding: str = ""


@contextmanager
def open_loader(connection: Connection) -> Iterator["Loader"]:
    """Yield a loader whose imports share one transaction, so that identities are resolved once, before the commit."""
    with begin_transaction(connection):
        loader = Loader(connection)
        yield loader
        loader.resolve_changes()


class Loader:
    """Stores sources and derives the facts that they change. Create one with `open_loader`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._imports = Database(connection, execute_plugins=False).table("imports")
        self._loaded_item_refs: set[int] = set()
        self._changes = Changes()
        self._pending_results: list[ImportResult] = []

    def load_source(self, source_data: SourceData, has_hashed_emails: bool = False) -> ImportResult:
        """Load `source_data` as one import. If reading it fails, none of its rows is stored.

        The result's row counts are final after `resolve_changes`.
        """
        source = source_data.source
        with begin_transaction(self.connection):
            import_id = self._imports.insert({"source": source}).last_pk
            assert import_id is not None
            writer = _ImportWriter(self.connection, source_data, import_id)
            writer.write_batches(self._changes, has_hashed_emails)
            if source_data.crawled:  # the deliveries that arrived during the crawl are applied again
                rewind_sql = "update shop set value = min(value, ?) where key = ?"
                self.connection.execute(rewind_sql, (int(source_data.started_at * 1e6), PRODUCT_CURSOR_KEY))
            self._imports.update(import_id, {"layout": source_data.format_name, "catalogue": bool(writer.item_refs)})
            if source_data.state is not None:
                self.connection.execute("insert or replace into sources values (?, ?)", (source, source_data.state))
        shared_names = ("skipped", "problems", "failures", "mapping", "unread_columns", "encoding")
        shared_values = {name: getattr(source_data, name) for name in shared_names}
        result = ImportResult(source, import_id, source_data.format_name, unchanged=writer.row_counts, **shared_values)
        self._pending_results.append(result)
        self._loaded_item_refs.update(writer.item_refs)
        if writer.row_counts or source_data.has_all_orders or writer.has_complete_reviews or writer.updated_counts:
            self._changes.import_ids.append(import_id)
        self._changes.added[import_id], self._changes.updated[import_id] = writer.added_counts, writer.updated_counts
        if writer.has_complete_reviews:
            item_ids = None if source_data.has_all_reviews else source_data.items_with_all_reviews
            self._changes.complete_review_items[import_id] = item_ids
        if source_data.complete:
            self.delist_missing_items(result, site=source)
        return result

    def update_catalog(self, source_data: SourceData) -> None:
        """Load products and aliases without leaving an import, so that frequent updates use no extra space."""
        import_id = self._imports.insert({"source": source_data.source}).last_pk
        assert import_id is not None
        writer = _ImportWriter(self.connection, source_data, import_id)
        writer.write_batches(Changes())
        has_changed = writer.added_counts.total() + writer.updated_counts.total()
        if copy_availability(self.connection, writer.item_refs) or has_changed:
            rebuild_derived_tables(self.connection, Changes([import_id]))
            copy_availability(self.connection, writer.item_refs)  # to the listings that have just been matched
        for table in CATALOG_TABLES:
            self.connection.execute(f"delete from replaced_{table.name} where replaced_by = ?", (import_id,))
        for table_name in ("import_contents", "imports"):
            self.connection.execute(f"delete from {table_name} where import_id = ?", (import_id,))

    def delist_missing_items(self, result: ImportResult, site: str | None = None) -> None:
        """Delist the items that this transaction has not loaded, limited to those of `site` if it is given."""
        if not self._loaded_item_refs:
            raise InputError(messages.NO_CATALOG_FILE())
        self.resolve_changes()
        count_sql = "select count(*) from products where not delisted"
        listed_count = fetch_value(self.connection, count_sql)
        missing_sql = """
            select product_ref from listings join product_refs on ref_no = product_ref
            where (?1 is null or site = ?1 or site is null and source = ?3) and product_no not in (
                select product_no from json_each(?2) cross join product_refs on ref_no = value
            )
        """
        webhook_source = get_source_name(result.layout.partition(" ")[0])  # a layout starts with its platform's name
        loaded_refs = json.dumps([*self._loaded_item_refs])
        missing_refs = fetch_column(self.connection, missing_sql, site, loaded_refs, webhook_source)
        save_removed_rows(self.connection, result.import_id, LISTINGS.name, missing_refs)
        cursor = self.connection.execute(
            """
            update listings set listed = 0, import_id = ? where product_ref in (
                select ref_no from json_each(?) cross join product_refs on ref_no = value
                cross join products using (product_no) where not delisted
            )
            """,
            (result.import_id, json.dumps(missing_refs)),
        )
        if cursor.rowcount:
            rebuild_derived_tables(self.connection)
        result.delisted = listed_count - fetch_value(self.connection, count_sql)
        self._imports.update(result.import_id, {"complete": True, "delisted": result.delisted})

    def resolve_changes(self) -> None:
        """Derive the facts of the imports since the last call, and complete their results."""
        changes, self._changes = self._changes, Changes()
        if changes.import_ids:
            rebuild_derived_tables(self.connection, changes)
            delete_expired_undo_rows(self.connection)
        while self._pending_results:
            result = self._pending_results.pop()
            result.added, result.updated = +changes.added[result.import_id], +changes.updated[result.import_id]
            result.unchanged -= result.added + result.updated
            totals = {name: getattr(result, name).total() for name in ("added", "updated", "unchanged", "skipped")}
            self._imports.update(result.import_id, totals)
            if outdated_count := changes.outdated_orders[result.import_id]:
                result.problems.append(messages.OUTDATED_ORDERS(count=outdated_count))
            if unknown_ids := get_unknown_alias_targets(self.connection, result.import_id):
                result.problems.append(
                    messages.UNKNOWN_ALIAS_TARGETS(names=unknown_ids[:MAX_REPORTED_IDS], count=len(unknown_ids))
                )


class _ImportWriter:
    """Writes the rows of one import and records its contents. Its counters are keyed by row label."""

    def __init__(self, connection: Connection, source_data: SourceData, import_id: int) -> None:
        self.connection, self.source_data, self.import_id = connection, source_data, import_id
        self.row_counts: Counter[str] = Counter()
        self.added_counts: Counter[str] = Counter()
        self.updated_counts: Counter[str] = Counter()
        self.item_refs: list[int] = []
        load_time_sql = "select cast(strftime('%s', loaded_at) as integer) from imports where import_id = ?"
        self._load_time: int = fetch_value(connection, load_time_sql, import_id)
        self._latest_times: defaultdict[RecordTable, list[tuple[int, int]]] = defaultdict(list)

    @property
    def has_complete_reviews(self) -> bool:
        return self.source_data.has_all_reviews or bool(self.source_data.items_with_all_reviews)

    def write_batches(self, changes: Changes, has_hashed_emails: bool = False) -> None:
        catalog_writers: dict[CatalogTable, CatalogWriter] = {}
        record_writers: dict[RecordTable, RecordWriter] = {}
        converter = BatchConverter(self.connection, self.source_data, self.import_id, has_hashed_emails)
        with ExitStack() as stack:
            for table, rows in converter.iterate_rows():
                if isinstance(table, CatalogTable):
                    if table not in catalog_writers:
                        catalog_writers[table] = CatalogWriter(self.connection, table, self.import_id)
                    catalog_writers[table].write_rows(rows)
                    self.row_counts[table.row_label] += len(rows)
                    continue
                if table not in record_writers:
                    record_writers[table] = RecordWriter(self.connection, table, self.import_id)
                    stack.enter_context(record_writers[table].deferred_indexes)
                self._write_records(record_writers[table], rows)
                if table is EVENT_RECORDS:
                    changes.extend_time_range(rows)

        self._merge_catalog(catalog_writers)
        completeness = {EVENT_RECORDS: self.source_data.has_all_orders, REVIEW_RECORDS: self.has_complete_reviews}
        for table, is_complete in completeness.items():
            if table in record_writers or is_complete:
                self._save_record_contents(table, record_writers.get(table))
        if self.source_data.has_all_orders:
            record_removed_orders(self.connection, self.import_id)
        if any(map(len, converter.link_refs)):
            save_contents(self.connection, self.import_id, "shopper_links", np.concatenate(converter.link_refs))

    def _write_records(self, writer: RecordWriter, rows: pd.DataFrame) -> None:
        is_new = writer.write_rows(rows)
        masks = {"review": np.ones(len(rows), bool)}
        if writer.table is EVENT_RECORDS:
            is_header, is_action = rows["kind"].isna().to_numpy(), rows["order_ref"].isna().to_numpy()
            masks = {"order": is_header, "order line": ~is_header & ~is_action, "event": is_action}
        self.row_counts += Counter({label: int(mask.sum()) for label, mask in masks.items()})
        self.added_counts += Counter({label: int((mask & is_new).sum()) for label, mask in masks.items()})
        # A future time is a typo or a scheduled order, and does not date the export.
        times = rows.reindex(columns=["time", "modified_at"]).to_numpy(float, na_value=-np.inf)
        row_times = np.maximum(*np.where(times <= self._load_time + MAX_CLOCK_SKEW_SECONDS, times, -np.inf).T)
        if np.isfinite(latest_time := row_times.max()):
            offset = rows["utc_offset"].fillna(0).iloc[int(row_times.argmax())]
            self._latest_times[writer.table].append((int(latest_time), int(latest_time + offset)))

    def _save_record_contents(self, table: RecordTable, writer: RecordWriter | None) -> None:
        is_crawl = self.source_data.crawled
        export_time, written_time = max(self._latest_times[table], default=(None, None))
        save_contents(
            self.connection,
            self.import_id,
            table.name,
            writer.row_numbers if writer else (),
            export_time=self._load_time if is_crawl else export_time,
            written_export_time=None if is_crawl else written_time,
            is_crawl=is_crawl,
        )

    def _merge_catalog(self, writers: dict[CatalogTable, CatalogWriter]) -> None:
        for table, writer in writers.items():
            self.added_counts[table.row_label], self.updated_counts[table.row_label] = writer.merge_rows()
            save_contents(
                self.connection,
                self.import_id,
                table.name,
                writer.row_numbers,
                stated_columns=writer.stated_columns,
                export_time=int(self.source_data.started_at) if self.source_data.crawled else None,
                is_crawl=self.source_data.crawled,
            )
        if LISTINGS in writers:
            self.item_refs = writers[LISTINGS].row_numbers
        if TAGS in writers or self.source_data.items_with_all_tags:
            tag_numbers = writers[TAGS].row_numbers if TAGS in writers else []
            self.updated_counts[TAGS.row_label] += zero_omitted_tags(
                self.connection, self.import_id, tag_numbers, self.source_data.items_with_all_tags
            )
