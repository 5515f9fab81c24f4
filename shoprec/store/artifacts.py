"""The files of the published models, in data/models/GENERATION/NAME/.

A run writes a new generation inside its publish transaction, and records the files in `artifact_files`. The commit
therefore switches the tables and the models together. This module must not import NumPy.
"""

import secrets
import shutil
import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection

from shoprec.records.results import PERSONAL_MODEL
from shoprec.store.connection import fetch_column, get_connection_path

MAX_CACHED_CHECKSUMS = 1024
CHUNK_SIZE = 2**20


def publish_artifacts(connection: Connection, writers: Mapping[str, Callable[[Path], None]]) -> None:
    """Call each of `writers` with a new directory, and record the files, in the caller's transaction."""
    root = _get_root_directory(connection)
    generation_directory = root / secrets.token_hex(8)  # A run id can recur after a backup is restored.
    generation_directory.mkdir(parents=True)
    for name, write_artifact in writers.items():
        write_artifact(generation_directory / name)
    connection.execute("delete from artifact_files")
    connection.executemany(
        "insert into artifact_files values (?, ?)",
        ((path.relative_to(root).as_posix(), _compute_checksum(path)) for path in generation_directory.glob("*/*")),
    )


def delete_unpublished_artifacts(connection: Connection) -> None:
    """Delete the generations of earlier and of failed runs. A process that has mapped their files is unaffected."""
    published_directories = {path.parent.parent for path in list_artifact_files(connection)}
    for directory in set(_get_root_directory(connection).glob("*")) - published_directories:
        shutil.rmtree(directory, ignore_errors=True)


def list_artifact_files(connection: Connection) -> list[Path]:
    """Return the paths of the published run's files, whether or not they exist."""
    root = _get_root_directory(connection)
    return [root / path for path in fetch_column(connection, "select path from artifact_files order by path")]


def find_damaged_artifact(connection: Connection) -> Path | None:
    """Return the first published file that is unreadable or differs from what the run wrote."""
    root = _get_root_directory(connection)
    for path, checksum in connection.execute("select path, checksum from artifact_files order by path").fetchall():
        try:
            file_stat = (root / path).stat()
            if (
                _get_checksum(root / path, (file_stat.st_size, file_stat.st_ctime_ns, file_stat.st_mtime_ns))
                != checksum
            ):
                return Path(root, path)
        except OSError:
            return Path(root, path)
    return None


def erase_from_artifacts(connection: Connection) -> None:
    """Delete the personal model of every generation. The session model stands in for it until the next run."""
    connection.execute("delete from artifact_files where path glob ?", (f"*/{PERSONAL_MODEL}/*",))
    # The pattern also matches the staging directory that a killed run leaves.
    for directory in _get_root_directory(connection).glob(f"*/*{PERSONAL_MODEL}*"):
        shutil.rmtree(directory)


def _get_root_directory(connection: Connection) -> Path:
    return get_connection_path(connection).with_name("models")


@lru_cache(MAX_CACHED_CHECKSUMS)
def _get_checksum(path: Path, file_version: tuple[int, ...]) -> int:
    """Read the file once per `file_version`, so that each view of the dashboard does not read every model."""
    return _compute_checksum(path)


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_SIZE):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
