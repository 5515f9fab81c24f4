"""The `hide`, `keep` and `pin` lists under `[rules]`, which can name an item by any of its aliases."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from shoprec.config import Settings, load_settings
from shoprec.config.editing import edit_settings
from shoprec.errors import NotFoundError
from shoprec.serving.lookup import Lookup
from shoprec.store.blocklist import HIDDEN_ITEMS_SQL
from shoprec.store.connection import fetch_column, get_database_path, open_read_transaction
from shoprec.store.queries.lookups import find_item_id
from shoprec.store.queries.products import get_summaries

ItemRule = Literal["hide", "keep", "pin"]


def add_item_rule(shop_directory: Path, rule: ItemRule, alias: str) -> str:
    """Append an item to `rule`, and return its id. It takes effect at the next run."""
    with open_read_transaction(get_database_path(shop_directory)) as connection:
        item_id = Lookup(connection).resolve_item_id(alias)
    with edit_settings(shop_directory) as editor:
        editor.add_to_list(f"rules.{rule}", item_id)
    return item_id


def remove_item_rule(shop_directory: Path, rule: ItemRule, alias: str) -> None:
    """Remove each entry of `rule` that names the same item as `alias`."""
    names = getattr(load_settings(shop_directory).rules, rule)
    item_ids = _resolve_names(shop_directory, [alias, *names])
    if matching_names := [name for name in names if item_ids[name] == item_ids[alias]]:
        with edit_settings(shop_directory) as editor:
            for name in matching_names:
                editor.remove_from_list(f"rules.{rule}", name)


def list_ruled_items(shop_directory: Path, settings: Settings) -> dict[str, dict[str, str | None]]:
    """Return the titles by item id under each rule. `hide` includes the items that the `hide` command removed."""
    item_ids = {
        rule: list(_resolve_names(shop_directory, getattr(settings.rules, rule)).values())
        for rule in get_args(ItemRule)
    }
    titles = {}
    with suppress(NotFoundError), open_read_transaction(get_database_path(shop_directory)) as connection:
        item_ids["hide"] += fetch_column(connection, HIDDEN_ITEMS_SQL)
        summaries = get_summaries(connection, set().union(*item_ids.values()))
        titles = {item_id: summary["title"] for item_id, summary in summaries.items()}
    return {rule: {item_id: titles.get(item_id) for item_id in ids} for rule, ids in item_ids.items()}


def _resolve_names(shop_directory: Path, names: list[str]) -> dict[str, str]:
    """Map each name to its item's id, or to itself if the catalog lacks it."""
    if names:
        with suppress(NotFoundError), open_read_transaction(get_database_path(shop_directory)) as connection:
            return {name: find_item_id(connection, name) or name for name in names}
    return {name: name for name in names}
