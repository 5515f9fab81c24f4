"""The source that the WordPress plugin connects."""

from pathlib import Path
from urllib.parse import urlsplit

from shoprec.config import load_settings
from shoprec.config.editing import edit_settings
from shoprec.config.secrets import delete_secret, get_secret, set_secret
from shoprec.config.sources import Source, is_confidential
from shoprec.errors import UsageError
from shoprec.messages.wordpress import OTHER_STORE_CONNECTED
from shoprec.store.connection import get_database_path, open_write_connection

KEY_NAME = "SHOPREC_WORDPRESS_KEY"


def find_source(shop_directory: Path, url: str) -> Source | None:
    """Return the source of the store at `url`, with either scheme and with or without `www.`."""
    sources = load_settings(shop_directory).sources
    return next((source for source in sources if source.url and _get_location(source.url) == _get_location(url)), None)


def connect_store(shop_directory: Path, url: str, key: str) -> bool:
    """Add or update the store's source. Return whether it uses `key`, which is `CONSUMER_KEY:CONSUMER_SECRET`.

    It does not over plain HTTP, or if the source has a key of the owner's.
    """
    with edit_settings(shop_directory) as editor:
        source = find_source(shop_directory, url)
        for other in load_settings(shop_directory).sources:
            if other.key_env == KEY_NAME and other != source:  # two stores' product ids would collide
                raise UsageError(OTHER_STORE_CONNECTED(url=other.url))
        values = source.model_dump(exclude_unset=True) if source else {}
        if source and str(source.url).rstrip("/") != url.rstrip("/"):
            editor.remove_source(str(values.pop("url")))
        key_name = values.get("key_env") or KEY_NAME
        if not is_confidential(url):
            key_name = None
        elif not get_secret(shop_directory, key_name):
            key_name = KEY_NAME
        editor.save_source({"url": url} | values | {"key_env": key_name})
        if key_name == KEY_NAME:
            set_secret(shop_directory, KEY_NAME, key)
    if not (database_path := get_database_path(shop_directory)).exists():
        with open_write_connection(database_path):  # creates it, so that events are accepted during the first sync
            pass
    return key_name == KEY_NAME


def disconnect_store(shop_directory: Path, url: str) -> None:
    """Delete the plugin's key, and the source unless it has settings of the owner's. The imported data is kept."""
    with edit_settings(shop_directory) as editor:
        if (source := find_source(shop_directory, url)) is None or source.key_env not in (None, KEY_NAME):
            return
        if source.model_fields_set <= {"url", "key_env"}:
            editor.remove_source(str(source.url))
        else:
            editor.save_source({"url": source.url, "key_env": None})
        if source.key_env:
            delete_secret(shop_directory, KEY_NAME)


def _get_location(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.netloc.lower().removeprefix("www."), parts.path.rstrip("/")
