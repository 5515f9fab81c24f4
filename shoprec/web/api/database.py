"""The event loop's database connection."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from sqlite3 import Connection

from threadpoolctl import threadpool_limits

from shoprec.errors import NotFoundError, ShoprecError
from shoprec.serving.lookup import Lookup, NoListsError
from shoprec.store.connection import begin_transaction, open_read_connection, translate_sqlite_errors


class DatabaseReader:
    """A persistent read-only connection. Opening one per request, or switching threads, costs more than a lookup."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: Connection | None = None
        self._file_version = (0, 0)
        self._lookup: Lookup | None = None
        self._data_version = 0
        self._shared_lookup: Lookup | None = None

    def warm_up(self) -> None:
        """Import and load the models, so that no request waits for that. Call it before the server listens."""
        import_module("shoprec.serving.ranking")
        threadpool_limits(1)  # BLAS threads cost more than they save on the small matrices of one request.
        with suppress(ShoprecError), self.open_lookup() as lookup:  # Requests report a missing or unreadable database.
            lookup.warm_up()
        self.close_connection()  # The event loop may run on another thread.

    @contextmanager
    def open_transaction(self) -> Iterator[Connection]:
        with self.open_lookup() as lookup:
            yield lookup.connection

    @contextmanager
    def open_lookup(self) -> Iterator[Lookup]:
        """Yield a `Lookup` in a read transaction. Do not await inside it: all requests share the connection.

        The `Lookup` and its caches are reused until another connection commits.
        """
        if self._shared_lookup:
            with translate_sqlite_errors(self.path):
                yield self._shared_lookup
            return
        connection = self._get_connection()
        with translate_sqlite_errors(self.path), begin_transaction(connection, "deferred"):
            (data_version,) = connection.execute("pragma data_version").fetchone()
            if self._lookup is None or data_version != self._data_version:
                self._lookup, self._data_version = Lookup(connection), data_version
            yield self._lookup

    def begin_shared_transaction(self) -> None:
        """Let `open_lookup` reuse one transaction until the event loop has run the callbacks that are now ready.

        Their requests arrived before the transaction began, so none of them misses an earlier commit.
        """
        if self._shared_lookup:
            return
        transaction = ExitStack()
        self._shared_lookup = transaction.enter_context(self.open_lookup())
        transaction.callback(setattr, self, "_shared_lookup", None)
        asyncio.get_running_loop().call_soon(transaction.close)

    def close_connection(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._lookup = None

    def _get_connection(self) -> Connection:
        """Reconnect after a change of inode or mtime: SQLite detects commits, but not a backup copied over the file."""
        try:
            file_stat = self.path.stat()
            file_version = (file_stat.st_ino, file_stat.st_mtime_ns)
            if self._connection is None or file_version != self._file_version:
                self.close_connection()
                self._connection = open_read_connection(self.path)
                self._file_version = file_version
        except (FileNotFoundError, NotFoundError):
            raise NoListsError from None
        return self._connection
