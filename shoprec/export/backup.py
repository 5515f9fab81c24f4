"""Back up the shop database."""

from pathlib import Path

from shoprec.config.atomic import write_atomically
from shoprec.errors import ShoprecError, UsageError
from shoprec.export.atomic import open_output_transaction
from shoprec.store.backups import is_backup, write_backup
from shoprec.store.connection import translate_sqlite_errors


def create_backup(source: Path, target: Path) -> Path:
    """Copy the database `source` to the file or directory `target`. Only an earlier backup is overwritten."""
    target = target / source.name if target.is_dir() else target
    if target.resolve() == source.resolve():
        raise UsageError(f"The backup path {target} is the shop's own database. Specify another path.")
    if target.exists() and not (target.is_file() and (not target.stat().st_size or is_backup(target))):
        raise UsageError(f"{target} exists and is no earlier backup, so it was not overwritten. Specify another path.")
    if not target.parent.is_dir():
        raise ShoprecError(f"There is no folder {target.parent} for the backup. Create it first.")
    with (
        open_output_transaction(source) as connection,
        translate_sqlite_errors(target),
        write_atomically(target.resolve(), private=True) as temporary_path,
    ):
        write_backup(connection, temporary_path)
    return target
