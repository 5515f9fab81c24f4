"""Administrative changes. They are short, so they take no job lock and work during a run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from shoprec.config import SETTINGS_FILE_NAME, Settings, load_settings
from shoprec.config.editing import edit_settings, read_template
from shoprec.config.secrets import delete_secret
from shoprec.errors import ShoprecError
from shoprec.export.files import export_lists
from shoprec.services.revenue import apply_holdout
from shoprec.serving.lookup import Lookup
from shoprec.store import blocklist
from shoprec.store.connection import (
    get_database_path,
    open_read_connection,
    open_read_transaction,
    open_write_connection,
)
from shoprec.store.queries.exports import get_publish_time


def create_settings_file(shop_directory: Path) -> Path:
    """Write the commented settings template, and return its path."""
    path = shop_directory / SETTINGS_FILE_NAME
    if path.exists():
        raise ShoprecError(f"{path} already exists. Edit it, or delete it to start again.")
    shop_directory.mkdir(parents=True, exist_ok=True)
    path.write_text(read_template(), encoding="utf-8")
    return path


def change_settings(shop_directory: Path, values: Mapping[str, Any]) -> list[str]:
    """Save `values` by their dotted keys, and return the keys that changed. A new holdout starts its experiment."""
    settings = load_settings(shop_directory).model_dump(mode="json")
    changed_keys = [key for key, value in values.items() if reduce(getitem, key.split("."), settings) != value]
    with edit_settings(shop_directory) as editor:
        for key in changed_keys:
            editor.set_value(key, values[key])
    if "experiment.holdout" in values and get_database_path(shop_directory).exists():
        apply_holdout(shop_directory, values["experiment.holdout"])
    return changed_keys


def remove_source(shop_directory: Path, location: str) -> None:
    """Stop collecting from a source, and delete the stored secrets that no other setting names. Its data stays."""
    names = _list_secret_names(load_settings(shop_directory))
    with edit_settings(shop_directory) as editor:
        editor.remove_source(location)
    for name in names - _list_secret_names(load_settings(shop_directory)):
        delete_secret(shop_directory, name)


def _list_secret_names(settings: Settings) -> set[str]:
    return {value for source in settings.sources for name, value in source if name.endswith("_env") and value}


def hide_item(shop_directory: Path, alias: str, push: bool = True) -> str:
    """Remove an item from every list and configured export, and return its id.

    Without `push`, the caller must update the store to which `push.after_run` writes.
    """
    from shoprec.pipeline.push import refresh_pushed_lists

    with open_existing_database(shop_directory) as connection:
        item_id = Lookup(connection).resolve_item_id(alias)
        blocklist.hide_item(connection, item_id)
    refresh_exports(shop_directory)
    if push:
        refresh_pushed_lists(shop_directory)
    return item_id


def unhide_item(shop_directory: Path, alias: str) -> bool:
    """Make a hidden item eligible from the next run on. Return False if it was not hidden."""
    with open_existing_database(shop_directory) as connection:
        return blocklist.unhide_item(connection, Lookup(connection).resolve_item_id(alias))


@contextmanager
def open_existing_database(shop_directory: Path) -> Iterator[Connection]:
    database_path = get_database_path(shop_directory)
    open_read_connection(database_path).close()  # raises instead of creating a database
    with open_write_connection(database_path) as connection:
        yield connection


def refresh_exports(shop_directory: Path) -> None:
    """Rewrite the configured exports, since they are copies of the lists."""
    try:
        with open_read_transaction(get_database_path(shop_directory)) as connection:
            is_published = get_publish_time(connection) is not None
        if is_published and (settings := load_settings(shop_directory)).exports:
            export_lists(shop_directory, settings, None, {})
    except ShoprecError as error:
        raise ShoprecError(f"The database was changed, but the exported files were not. {error}") from error
