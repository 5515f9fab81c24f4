"""Replace a file atomically."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPORARY_SUFFIX_GLOB = f".{'[0-9a-f]' * 8}.partial*"  # includes SQLite's journal


@contextmanager
def write_atomically(target: Path, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `target` on success, so that readers never see a partial file.

    An existing `target` keeps its permissions. A new one is readable only by its owner if `private` is true.
    The temporary files that a killed process left for `target` are deleted.
    """
    for stale_path in target.parent.glob(f".{glob.escape(target.name)}{TEMPORARY_SUFFIX_GLOB}"):
        stale_path.unlink(missing_ok=True)
    temporary_path = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        temporary_path.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary_path.chmod(target.stat().st_mode)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
