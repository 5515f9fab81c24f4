"""Selects the source to push to, and connects to its platform."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from shoprec.config import Settings
from shoprec.config.secrets import get_secret
from shoprec.config.sources import Source
from shoprec.errors import ShoprecError
from shoprec.messages.push import NO_STORE, STORE_AMBIGUOUS
from shoprec.push.products import Store


def list_push_sources(settings: Settings) -> list[Source]:
    """Return the sources that have credentials for a push."""
    return [
        source
        for source in settings.sources
        if source.is_shopify_admin or source.key_env or (source.url and settings.push.key_env)
    ]


def select_source(settings: Settings) -> Source:
    if not (sources := list_push_sources(settings)):
        raise ShoprecError(NO_STORE())
    url = settings.push.url
    matches = [source for source in sources if not url or str(source.url).rstrip("/") == url.rstrip("/")]
    if len(matches) != 1:
        raise ShoprecError(STORE_AMBIGUOUS(names=[source.url for source in sources]))
    return matches[0]


@contextmanager
def open_store(shop_directory: Path, settings: Settings, source: Source) -> Iterator[Store]:
    """Connect to `source`. The clients are imported here, so that a run without a push does not load them."""
    if source.is_shopify_admin:
        from shoprec.crawler.shopify_admin.client import AdminClient
        from shoprec.push.shopify import ShopifyStore

        with AdminClient(source, shop_directory) as admin_client:
            yield ShopifyStore(admin_client)
    else:
        from shoprec.push.woocommerce import WooCommerceStore
        from shoprec.push.woocommerce_client import WooCommerceClient

        key_env = str(settings.push.key_env or source.key_env)
        with closing(WooCommerceClient(source, key_env, get_secret(shop_directory, key_env))) as client:
            client.probe_api()
            yield WooCommerceStore(client)
