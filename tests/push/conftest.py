import shutil

import pandas as pd
import pytest

from shoprec import Shop
from shoprec.crawler.shopify_admin import client as shopify_client
from shoprec.push import woocommerce_client
from shoprec.records.source import Alias, Product
from tests.helpers.push import PRODUCT_IDS, ShopifyServer, WooCommerceServer
from tests.helpers.shops import load_records, write_settings


@pytest.fixture(scope="session")
def push_template(tmp_path_factory):
    """A synthetic shop in which two buyers ordered products 1 and 2, and one buyer products 3 and 4."""
    shop = Shop(tmp_path_factory.mktemp("push"))
    write_settings(shop, top_n=10)
    load_records(
        shop,
        *(Product(str(number), title=f"Product {number}") for number in PRODUCT_IDS),
        *(Alias(str(number), f"product-{number}", "handle") for number in PRODUCT_IDS),
    )
    orders = [(1, 2), (1, 2), (3, 4), *((number,) for number in PRODUCT_IDS)]
    lines = [(f"u{order}", f"o{order}", item) for order, items in enumerate(orders) for item in items]
    shop.import_files(pd.DataFrame(lines, columns=["user_id", "order_id", "item_id"]))
    shop.run()
    return shop


@pytest.fixture(params=[WooCommerceServer, ShopifyServer], ids=["woocommerce", "shopify"])
def server(request, monkeypatch):
    monkeypatch.setattr(woocommerce_client, "RETRY_DELAYS_SECONDS", (0, 0))
    monkeypatch.setattr(shopify_client, "sleep", lambda _: None)
    with request.param() as server:
        for name, value in server.secrets:
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def connected_shop(push_template, server, tmp_path):
    shop = Shop(shutil.copytree(push_template.folder, tmp_path / "connected"))
    write_settings(shop, server.source_toml, top_n=10)
    return shop
