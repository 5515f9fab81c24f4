import pytest

from shoprec.crawler.shopify_admin import client
from tests.helpers.shopify import CLIENT_SECRET, SECRET_NAME, ShopifyServer


@pytest.fixture
def delays(monkeypatch):
    """The seconds of each sleep of the client, which advance a simulated clock instead of passing."""
    delays = []
    monkeypatch.setattr(client, "sleep", delays.append)
    monkeypatch.setattr(client, "monotonic", lambda: sum(delays))
    return delays


@pytest.fixture
def server(monkeypatch, delays):
    monkeypatch.setenv(SECRET_NAME, CLIENT_SECRET)
    with ShopifyServer() as server:
        server.clock, server.restore_rate = lambda: sum(delays), 100
        yield server
