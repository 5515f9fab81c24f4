"""`forget`: erasure of one person from the databases and from every other file that shoprec wrote in the shop."""

import glob
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from shoprec.config import Settings, load_settings
from shoprec.errors import ShoprecError, UsageError
from shoprec.export.atomic import lock_outputs
from shoprec.export.files import list_database_files
from shoprec.export.redaction import RESTORE_DIRECTORY_NAME, FileRedactor, iter_shop_files
from shoprec.messages import Message
from shoprec.messages import forget as messages
from shoprec.services.admin import open_existing_database, refresh_exports
from shoprec.serving.lookup import normalize_id
from shoprec.store.connection import get_database_path
from shoprec.store.erasure.eraser import compact_database, erase_user
from shoprec.store.queries.exports import get_imported_paths, get_publish_time
from shoprec.store.upgrade import BACKUP_PREFIX, delete_upgrade_backups

DOWNLOAD_DIRECTORY_NAME = "downloading"
UPLOAD_DIRECTORY_NAME = "uploads"
# These hold files that await an import, or that a killed process left.
# A running crawl's spool has no name, and is unaffected.
WORK_DIRECTORY_NAMES = ("crawling", RESTORE_DIRECTORY_NAME, DOWNLOAD_DIRECTORY_NAME, UPLOAD_DIRECTORY_NAME)
CHUNK_SIZE = 2**22
MIN_SEARCHED_ID_LENGTH = 6  # a shorter id would also match quantities, prices and order numbers


@dataclass(frozen=True)
class ErasureReport:
    """What `forget` did, and what it left. `str()` formats it for the shop owner."""

    was_known: bool
    changed_paths: list[Path]
    remaining_paths: list[Path]
    """The owner's own files that were the source of an erased row, or that contain one of the person's ids."""
    has_shared_address: bool
    shared_ids: list[str]

    def __str__(self) -> str:
        return "\n".join(self.list_messages())

    def list_messages(self) -> list[Message]:
        if self.shared_ids:
            outcome = messages.ADDRESS_ERASED(names=self.shared_ids)
        else:
            outcome = messages.ERASED() if self.was_known else messages.UNKNOWN()
        return [
            outcome,
            messages.EXCLUDED(),
            *([messages.SHARED_ADDRESS_KEPT()] if self.has_shared_address else []),
            *(messages.FILE_CHANGED(path=str(path)) for path in self.changed_paths),
            *(messages.FILE_KEPT(path=str(path)) for path in self.remaining_paths),
            messages.OTHER_COPIES(),
        ]


def forget_user(shop_directory: Path, user: str) -> ErasureReport:
    """Erase `user`, a customer id or an e-mail address. It takes no job lock, and a concurrent run restarts."""
    if not (user := normalize_id(user)):
        raise UsageError("user must be an id or an e-mail address, got an empty string.")
    shop_directory = shop_directory.resolve()
    database_path, settings = get_database_path(shop_directory), Settings()
    with suppress(ShoprecError):  # `refresh_exports` reports invalid settings, after the erasure
        settings = load_settings(shop_directory)

    with open_existing_database(shop_directory) as connection:
        person, erasure = erase_user(connection, user, lambda: _regrade_items(connection, shop_directory, settings))
        # A backup can hold a user whom the tables no longer do, such as after `import --undo`.
        changed_paths = sorted(database_path.parent.glob(f"{BACKUP_PREFIX}*"))
        delete_upgrade_backups(database_path)
        input_paths = _find_input_paths(connection, shop_directory, settings)
        redactor, errors = FileRedactor(connection, erasure.item_names), []
        with lock_outputs(database_path):
            for name in WORK_DIRECTORY_NAMES:
                for path in filter(Path.is_file, sorted(database_path.with_name(name).rglob("*"))):
                    path.unlink(missing_ok=True)
            export_paths = {(shop_directory / export.path.expanduser()).resolve() for export in settings.exports}
            for path in sorted({*iter_shop_files(shop_directory), *filter(Path.is_file, export_paths)}):
                try:
                    if path.exists() and redactor.redact_file(path):
                        changed_paths.append(path)
                except (ShoprecError, OSError, ValueError) as error:
                    errors.append(f"{path} may still hold the shopper: {error}")
        compact_database(connection)
    refresh_exports(shop_directory)
    if errors:
        raise ShoprecError("\n".join(["The database was changed, but some files were not.", *errors]))

    other_paths = {*input_paths, *iter_shop_files(shop_directory)}.difference(list_database_files(database_path))
    return ErasureReport(
        was_known=erasure.had_facts or erasure.live_event_count > 0,
        changed_paths=changed_paths,
        remaining_paths=[
            path
            for path in sorted(other_paths)
            if str(path) in erasure.sources or _contains_name(path, {user, *person.refs})
        ],
        has_shared_address=bool(person.shared_addresses),
        shared_ids=sorted(person.shared_ids),
    )


def _regrade_items(connection: Connection, shop_directory: Path, settings: Settings) -> None:
    from shoprec.pipeline.regrading import regrade_items

    if get_publish_time(connection):
        with suppress(ShoprecError):  # with an unreadable lexicon, the deleted grades return at the next run
            regrade_items(connection, shop_directory, settings)


def _find_input_paths(connection: Connection, shop_directory: Path, settings: Settings) -> list[Path]:
    """Return the existing files that were imported, or that the settings name as input."""
    paths = [Path(source) for source in get_imported_paths(connection) if Path(source).is_absolute()]
    paths += (path.expanduser() for export in settings.exports for path in export.orders)
    for pattern in (Path(source.files).expanduser() for source in settings.sources if source.files):
        paths += map(Path, glob.glob(str(pattern), root_dir=shop_directory, recursive=True))  # noqa: PTH207
    return sorted(filter(Path.is_file, {(shop_directory / path).resolve() for path in paths}))


def _contains_name(path: Path, names: Collection[str]) -> bool:
    """Search the bytes of `path` for any of `names`, ignoring case."""
    encoded_names = [name.encode().lower() for name in names if len(name.encode()) >= MIN_SEARCHED_ID_LENGTH]
    patterns = [re.compile(re.escape(name) + rb"(?![0-9])") for name in encoded_names]
    with suppress(OSError), path.open("rb") as file:
        overlap = b""
        while patterns and (chunk := file.read(CHUNK_SIZE)):
            content = overlap + chunk.lower()
            if any(pattern.search(content) for pattern in patterns):
                return True
            overlap = content[-max(map(len, encoded_names)) :]
    return False
