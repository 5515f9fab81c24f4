"""Write exports and backups one process at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from filelock import FileLock

from shoprec.store.connection import open_read_connection, open_read_transaction


@contextmanager
def lock_outputs(database_path: Path) -> Iterator[None]:
    """Wait for the shop's other exports and backups, so that an older snapshot never replaces a newer one."""
    open_read_connection(database_path).close()  # raises before the lock creates a directory
    with ExitStack() as stack:
        with suppress(PermissionError):  # a user with read-only access to the shop may still export
            stack.enter_context(FileLock(database_path.with_name("export.lock"), is_singleton=True))
        yield


@contextmanager
def open_output_transaction(database_path: Path) -> Iterator[Connection]:
    """Yield a snapshot that is taken after `lock_outputs`."""
    with lock_outputs(database_path), open_read_transaction(database_path) as connection:
        yield connection
