"""Connecting a Shopify store, and the files that its owner pastes into it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from shoprec.config import load_settings
from shoprec.config.editing import edit_settings
from shoprec.config.secrets import set_secret
from shoprec.config.sources import SHOPIFY_ORIGIN_PATTERN, Source, is_loopback
from shoprec.errors import UsageError
from shoprec.export.integrations import get_integration_directory
from shoprec.messages import shopify as messages

SCOPES = ("read_orders", "read_customers", "write_products")
PLACEHOLDER_URL = "https://recs.shop.example"
FILE_NAMES = {"section": "shoprec.liquid", "pixel": "pixel.js"}
STORE_NAME_PATTERN = re.compile(r"(?:https?://)?(?:admin\.shopify\.com/store/)?([\w-]+)(?:\.myshopify\.com)?(?:/.*)?")


@dataclass(frozen=True)
class StoreConnection:
    name: str
    url: str
    warnings: list[str]


def parse_store_url(store: str) -> str:
    """Return the origin of the store with this name, myshopify.com address or admin address."""
    store = store.strip().lower()
    if re.fullmatch(r"https?://[\w.]+:\d+", store) and is_loopback(store):
        return store
    match = STORE_NAME_PATTERN.fullmatch(store)
    if not (match and SHOPIFY_ORIGIN_PATTERN.fullmatch(url := f"https://{match[1]}.myshopify.com")):
        raise UsageError(messages.STORE_INVALID())
    return url


def connect_shopify(
    shop_directory: Path,
    store: str,
    *,
    client_id: str | None = None,
    client_secret: str | None = None,
    access_token: str | None = None,
    public_url: str | None = None,
) -> StoreConnection:
    """Check the credentials against the store, and only then save them and the source.

    If shoprec has a public address, the store's pages are added to `serve.origins`.
    """
    from shoprec.crawler.shopify_admin.access import check_access
    from shoprec.crawler.shopify_admin.client import AdminClient
    from shoprec.pipeline.ingest import build_source

    url, settings = parse_store_url(store), load_settings(shop_directory)
    client_id, client_secret, access_token = (
        (value or "").strip() for value in (client_id, client_secret, access_token)
    )
    if bool(client_id) == bool(access_token) or (client_id and not client_secret):
        raise UsageError(messages.CREDENTIALS_INCOMPLETE())
    existing = next((entry for entry in settings.sources if entry.url and entry.origin == url), Source(url=url))
    prefix = "SHOPIFY_" + re.sub(r"\W", "_", url.partition("//")[2].removesuffix(".myshopify.com")).upper()
    secret_name = existing.client_secret_env or f"{prefix}_CLIENT_SECRET"
    token_name = existing.access_token_env or f"{prefix}_ACCESS_TOKEN"
    values = {
        "url": existing.url if existing.is_shopify_admin else url,
        "client_id": client_id or None,
        "client_secret_env": secret_name if client_secret else None,
        "access_token_env": token_name if access_token else None,
    }
    with AdminClient(build_source(**values), shop_directory, access_token or client_secret) as client:
        access = check_access(client)
    with edit_settings(shop_directory) as editor:
        editor.save_source(values)
        if public_url:
            editor.set_value("serve.public_url", public_url)
        if public_url or settings.serve.public_url:
            for origin in (access.storefront.url, url):
                editor.add_to_list("serve.origins", origin)
    for name, value in ((secret_name, client_secret), (token_name, access_token)):
        if value:
            set_secret(shop_directory, name, value)
    return StoreConnection(access.name, url, access.list_warnings())


def add_store_origins(shop_directory: Path) -> None:
    """Add the pages of each connected store to `serve.origins`. Only the store knows its primary domain."""
    from shoprec.crawler.shopify_admin.access import check_access
    from shoprec.crawler.shopify_admin.client import AdminClient

    for source in load_settings(shop_directory).sources:
        if source.is_shopify_admin:
            with AdminClient(source, shop_directory) as client:
                storefront_url = check_access(client).storefront.url
            with edit_settings(shop_directory) as editor:
                for origin in (storefront_url, source.origin):
                    editor.add_to_list("serve.origins", origin)


def render_storefront_file(name: Literal["section", "pixel"], public_url: str | None) -> str:
    """Return the theme section or the custom pixel, with `public_url` as shoprec's address."""
    if not public_url:
        raise UsageError(messages.PUBLIC_URL_MISSING())
    text = (get_integration_directory("shopify") / FILE_NAMES[name]).read_text(encoding="utf-8")
    return text.replace(PLACEHOLDER_URL, quote(public_url, safe=":/%[]"))
