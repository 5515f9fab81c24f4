"""Removes erased users from the exports and backups that were written earlier. Files are recognized by content."""

import csv
import json
import os
import shutil
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path
from sqlite3 import Connection

from shoprec.config.atomic import TEMPORARY_SUFFIX_GLOB, write_atomically
from shoprec.export import mail
from shoprec.export.files import list_database_files
from shoprec.export.spreadsheet import has_csv_header
from shoprec.export.tables import JSON_PREFIX, encode_json
from shoprec.store.backups import is_backup_of, write_backup
from shoprec.store.connection import get_connection_path, get_database_path, get_tombstone_path, open_write_connection
from shoprec.store.identity.users import UserResolver
from shoprec.store.queries import exports

RESTORE_DIRECTORY_NAME = "redacting"
SQLITE_PREFIX = b"SQLite format 3\0"
TABLE_HEADER_PREFIXES = ("user_id,rank,", "model,user_id,rank,", "item_id,rank,", "category,rank,", "item_id,mark,")
UNMATCHED_HEADER_PREFIX = "item_id,alias,"
ITEM_NAME_COLUMNS = ("item_id", "other_id", "because_of", "alias")


def iter_shop_files(shop_directory: Path) -> Iterator[Path]:
    """Yield the regular files under `shop_directory`, except those of a nested shop or a virtual environment."""
    for directory_name, subdirectory_names, file_names in os.walk(shop_directory):
        directory = Path(directory_name)
        subdirectory_names[:] = [
            name
            for name in subdirectory_names
            if not any(map(os.path.exists, (get_database_path(directory / name), directory / name / "pyvenv.cfg")))
        ]
        yield from (path for name in file_names if (path := directory / name).is_file() and not path.is_symlink())


class FileRedactor:
    """Removes the users who have a tombstone in `connection`, and the items in `item_names`.

    The caller must hold `lock_outputs`.
    """

    def __init__(self, connection: Connection, item_names: Collection[str]) -> None:
        self.connection, self.item_names = connection, item_names
        self.resolver = UserResolver(connection)

    def redact_file(self, path: Path) -> bool:
        """Return whether `path` was changed. A file that shoprec did not write is never changed."""
        if fnmatch(path.name, f".*{TEMPORARY_SUFFIX_GLOB}"):  # left by a killed export or backup
            path.unlink()
            return True
        # Closing another descriptor of an open database would release its locks.
        database_path = get_connection_path(self.connection)
        if path.resolve() in list_database_files(database_path) or not os.access(path, os.R_OK):
            return False
        with path.open("rb") as file:
            prefix = file.read(len(SQLITE_PREFIX))
        if prefix == SQLITE_PREFIX:
            return self._redact_backup(path) if is_backup_of(self.connection, path) else self._redact_sqlite(path)
        if prefix == JSON_PREFIX.encode():
            return self._redact_json(path)
        header_prefixes = (*TABLE_HEADER_PREFIXES, mail.HEADER_PREFIX, UNMATCHED_HEADER_PREFIX)
        return any(has_csv_header(path, header) for header in header_prefixes) and self._redact_csv(path)

    def _find_erased_users(self, users: Collection[str]) -> set[str]:
        users_by_alias = {alias: user for user in users for alias in self.resolver.get_stored_aliases(user)}
        return {users_by_alias[alias] for alias in self.resolver.find_forgotten(list(users_by_alias))}

    def _redact_csv(self, path: Path) -> bool:
        def iter_rows() -> Iterator[list[str]]:
            with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as stream:
                yield from csv.reader(stream)

        def get_values(row: list[str], indexes: list[int]) -> set[str]:
            return {row[index].removeprefix("'") for index in indexes if index < len(row)}

        header = next(iter_rows())
        user_indexes = [index for index, name in enumerate(header) if name in ("user_id", "email")]
        item_indexes = [index for index, name in enumerate(header) if name.rstrip("_0123456789") in ITEM_NAME_COLUMNS]
        users = self._find_erased_users({user for row in iter_rows() for user in get_values(row, user_indexes)})

        def is_erased(row: list[str]) -> bool:
            item_names = get_values(row, item_indexes)
            return bool(users & get_values(row, user_indexes)) or not item_names.isdisjoint(self.item_names)

        if not any(map(is_erased, iter_rows())):
            return False
        with (
            write_atomically(path) as temporary_path,
            temporary_path.open("w", encoding="utf-8-sig", errors="surrogateescape", newline="") as stream,
        ):
            csv.writer(stream).writerows(row for row in iter_rows() if not is_erased(row))
        return True

    def _redact_json(self, path: Path) -> bool:
        def remove_items(value: object) -> object:
            if isinstance(value, list):
                return [row for row in value if not any(row.get(name) in self.item_names for name in ITEM_NAME_COLUMNS)]
            if isinstance(value, dict):
                return {key: remove_items(child) for key, child in value.items() if key not in self.item_names}
            return value

        document = json.loads(path.read_bytes())
        user_tables = [document.get("recommendations", {}), *document.get("model_recommendations", {}).values()]
        users = self._find_erased_users({user for table in user_tables for user in table})
        for table in user_tables:
            for user in users:
                table.pop(user, None)
        redacted_document = remove_items(document) if self.item_names else document
        if not users and redacted_document == document:
            return False
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(encode_json(redacted_document), encoding="utf-8")
        return True

    def _redact_sqlite(self, path: Path) -> bool:
        if not (values_by_column := exports.read_exported_ids(path)):
            return False
        erased_values = {
            (table, column): self._find_erased_users(values) if column == "user_id" else values & set(self.item_names)
            for (table, column), values in values_by_column.items()
        }
        if not any(erased_values.values()):
            return False
        with write_atomically(path) as temporary_path:
            shutil.copyfile(path, temporary_path)
            exports.delete_exported_rows(temporary_path, erased_values)
        return True

    def _redact_backup(self, path: Path) -> bool:
        """Restore the backup into a temporary shop, which applies the tombstones, and back that shop up again."""
        database_path = get_connection_path(self.connection)
        restored_path = get_database_path(work_directory := database_path.with_name(RESTORE_DIRECTORY_NAME))
        original_stat = path.stat()
        shutil.rmtree(work_directory, ignore_errors=True)
        try:
            work_directory.mkdir(0o700)
            restored_path.parent.mkdir()
            shutil.copyfile(path, restored_path)
            shutil.copyfile(get_tombstone_path(database_path), get_tombstone_path(restored_path))
            with open_write_connection(restored_path) as restored, write_atomically(path) as temporary_path:
                write_backup(restored, temporary_path)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)
        os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))  # backups are often rotated by age
        return True
