"""The public Python interface. Each method imports its service when called, so that look-ups start quickly."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoprec.serving.formatting import LIST_COLUMNS
from shoprec.serving.lookup import Lookup
from shoprec.store.connection import Row, get_database_path, open_read_transaction

if TYPE_CHECKING:
    import pandas as pd

    from shoprec.config import Settings
    from shoprec.config.sources import DateOrder, FileKind
    from shoprec.export.files import ExportResult
    from shoprec.pipeline.ingest import ImportSummary
    from shoprec.pipeline.report import RunReport
    from shoprec.push.sync import PushResult
    from shoprec.records.source import Record
    from shoprec.services.revenue import RevenueReport
    from shoprec.services.status import Status

StrPath = str | PathLike[str]


class Shop:
    """A directory with `data/shoprec.db` and an optional `shoprec.toml`. Expected failures raise `ShoprecError`."""

    def __init__(self, folder: StrPath = ".") -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.database = get_database_path(self.folder)

    @property
    def settings(self) -> Settings:
        from shoprec.config import load_settings

        return load_settings(self.folder)

    def init(self) -> Path:
        """Write a commented `shoprec.toml`, and return its path."""
        from shoprec.services.admin import create_settings_file

        return create_settings_file(self.folder)

    def import_files(
        self,
        *sources: StrPath | pd.DataFrame,
        kind: FileKind | None = None,
        columns: Mapping[str, str] | None = None,
        item: str | None = None,
        dates: DateOrder | None = None,
        complete: bool = False,
        dry_run: bool = False,
        encoding: str | None = None,
        statuses: Mapping[str, str] | None = None,
    ) -> ImportSummary:
        """Import files or frames, each atomically. `RefusedError` is raised after the valid ones have been imported."""
        from shoprec.services.imports import import_files

        options: dict[str, Any] = {
            "kind": kind,
            "map": columns or {},
            "item": item,
            "dates": dates,
            "encoding": encoding,
        }
        return import_files(self.folder, sources, dry_run, complete=complete, statuses=dict(statuses or {}), **options)

    def undo(self, import_id: int) -> int:
        """Undo an import, and return the number of rows that were removed or restored."""
        from shoprec.services.imports import undo_import

        return undo_import(self.folder, import_id)

    def crawl(self, url: str | None = None) -> ImportSummary:
        """Crawl `url`, or every configured site if it is None."""
        from shoprec.services.imports import crawl_sites

        return crawl_sites(self.folder, url)

    def try_page(self, url: str) -> list[Record]:
        """Return the records that a crawl would extract from one page, without storing them."""
        from shoprec.services.imports import preview_url

        return preview_url(self.folder, url)

    def run(self, *, accept: bool = False, wait: bool = False, notify: bool = True) -> RunReport:
        """Run the whole job once.

        `accept` publishes even if most items are no longer eligible, `wait` queues behind another job, and `notify`
        sends the outcome to the targets in `[schedule]`.
        """
        from shoprec.services.jobs import run_pipeline

        return run_pipeline(self.folder, accept=accept, wait=wait, notify=notify)

    def daemon(self) -> None:
        """Run the job on the schedule, until SIGTERM or SIGINT."""
        from shoprec.scheduler.daemon import Daemon

        Daemon(self.folder).run_forever()

    def status(self) -> Status:
        """Return the last and next run, row counts, warnings and faults."""
        from shoprec.services.status import get_status

        return get_status(self.folder)

    def recommend(
        self,
        user: str | None = None,
        *,
        similar_to: str | None = None,
        bought_with: str | None = None,
        basket: Sequence[str] = (),
        session: Sequence[str] | None = None,
        popular: bool = False,
        revisits: bool = False,
        model: str | None = None,
        category: str | None = None,
        n: int | None = None,
        exclude: Collection[str] = (),
    ) -> pd.DataFrame:
        """Return one list: for a user (by id or e-mail address), an item, a basket or a session, or the popular items.

        `session` holds the viewed items, oldest first, and can accompany `user`. `revisits` allows them in the list.
        """
        import pandas as pd

        with self.lookup() as lookup:
            rows = lookup.recommend(
                user=user,
                similar_to=similar_to,
                bought_with=bought_with,
                basket=basket,
                session=session,
                popular=popular,
                revisits=revisits,
                model=model,
                category=category,
                n=n,
                exclude=exclude,
            )
        return pd.DataFrame(rows, columns=list(LIST_COLUMNS))

    def product(self, item_id: str) -> Row:
        """Return an item's grade and verdict, with its tags, aspects, quotes and lists."""
        with self.lookup() as lookup:
            return lookup.product(item_id)

    def sentiment(self, texts: str | Sequence[str] | pd.Series) -> pd.DataFrame:
        """Return each text's intensity from -9 to 9 (NaN without evidence), and the words that produced it."""
        from shoprec.services.analysis import score_texts

        return score_texts(self.folder, [texts] if isinstance(texts, str) else texts)

    def evaluate(self, **options: Any) -> pd.DataFrame:
        """Compare models on this shop's data. `options` are those of `shoprec evaluate`."""
        from shoprec.services.analysis import compare_models

        return compare_models(self.folder, **options)

    def export(self, path: StrPath | None = None, **options: Any) -> list[ExportResult]:
        """Write the lists to `path`, or to the configured files. `options` are those of `shoprec export`."""
        from shoprec.export.files import export_lists

        return export_lists(self.folder, self.settings, path, options)

    def push(self, *, dry_run: bool = False, undo: bool = False, reset: bool = False) -> PushResult:
        """Write the product lists to the connected store. The options are those of `shoprec push`."""
        from shoprec.pipeline.push import push_lists

        return push_lists(self.folder, self.settings, dry_run=dry_run, undo=undo, reset=reset)

    def report(self, days: int = 30) -> RevenueReport:
        """Return the revenue attributed to the recommendations in the last `days` days, and the experiments."""
        from shoprec.services.revenue import build_revenue_report

        with open_read_transaction(self.database) as connection:
            return build_revenue_report(connection, self.settings.timezone, days)

    def query(self, sql: str, *parameters: object) -> pd.DataFrame:
        """Run a read-only SQL statement, with `?` for each parameter."""
        from shoprec.services.analysis import run_query

        return run_query(self.folder, sql, parameters)

    def hide(self, item_id: str) -> str:
        """Remove an item from every list immediately, and return its id."""
        from shoprec.services.admin import hide_item

        return hide_item(self.folder, item_id)

    def unhide(self, item_id: str) -> bool:
        """Make a hidden item eligible from the next run on. Return False if it was not hidden."""
        from shoprec.services.admin import unhide_item

        return unhide_item(self.folder, item_id)

    def forget(self, user: str) -> bool:
        """Erase a user, by id or e-mail address, and skip them in later imports. Return False if they were unknown."""
        from shoprec.services.erasure import forget_user

        return forget_user(self.folder, user).was_known

    def backup(self, path: StrPath) -> Path:
        """Write a consistent copy of the database to a file or directory. Only an earlier backup is overwritten."""
        from shoprec.export.backup import create_backup

        return create_backup(self.database, Path(path).expanduser())

    @contextmanager
    def lookup(self) -> Iterator[Lookup]:
        """Yield a `Lookup` that returns plain rows, all from the same run."""
        with open_read_transaction(self.database) as connection:
            yield Lookup(connection)
