import pytest

from shoprec.config.sources import Source
from shoprec.crawler.shopify_admin.client import AdminClient, ShopifyError
from tests.helpers.mock_server import DROP, Response, build_redirect, respond_in_sequence
from tests.helpers.shopify import GRAPHQL_PATH, PERMANENT_TOKEN, SECRET_NAME, TOKEN_PATH

SHOP_QUERY = "{ shop { name } }"
SHOP_DATA = {"shop": {"name": "Synthetic Store"}}
PRODUCTS_QUERY = """query ($after: String) {
    products(first: 2, after: $after) { nodes { legacyResourceId } pageInfo { hasNextPage endCursor } }
}"""


@pytest.fixture
def client(server, tmp_path):
    with AdminClient(server.source, tmp_path) as client:
        yield client


def test_token_is_reused_until_it_expires(server, client):
    assert [client.execute_query(SHOP_QUERY) for _ in range(2)] == [SHOP_DATA] * 2
    assert len(server.get_requests(TOKEN_PATH)) == 1
    server.tokens.clear()
    assert client.execute_query(SHOP_QUERY) == SHOP_DATA
    assert len(server.get_requests(TOKEN_PATH)) == 2


def test_permanent_token_is_sent_without_an_exchange(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ADMIN_TOKEN", f"{PERMANENT_TOKEN}\n")
    with AdminClient(Source(url=server.url, access_token_env="ADMIN_TOKEN"), tmp_path) as client:
        assert client.execute_query(SHOP_QUERY) == SHOP_DATA
        server.tokens.clear()
        for _ in range(2):
            with pytest.raises(ShopifyError, match="rejected the access token"):
                client.execute_query(SHOP_QUERY)
    assert server.get_requests(TOKEN_PATH) == []


@pytest.mark.parametrize(
    ("secret", "message"), [("", "is not set"), ("two words", "contains a space"), ("expired", "invalid_client")]
)
def test_invalid_secret_is_reported_without_its_value(server, tmp_path, monkeypatch, secret, message):
    monkeypatch.setenv(SECRET_NAME, secret)
    with pytest.raises(ShopifyError, match=message) as error, AdminClient(server.source, tmp_path) as client:
        client.execute_query(SHOP_QUERY)
    assert not secret or secret not in str(error.value)


@pytest.mark.parametrize(
    ("path", "response", "message"),
    [
        (TOKEN_PATH, Response("<title>Oauth error shop_not_permitted</title>", 400), "different organizations"),
        (TOKEN_PATH, Response("Not Found", 404), "HTTP 404. Check the address"),
        (GRAPHQL_PATH, Response({"errors": "Unavailable Shop"}, 402), "frozen"),
        (GRAPHQL_PATH, Response({"errors": "Bad Request"}, 400), "rejected the request: Bad Request"),
        (GRAPHQL_PATH, build_redirect("/elsewhere"), "HTTP 302"),
        (GRAPHQL_PATH, Response("<html>"), "not JSON"),
        (GRAPHQL_PATH, Response("", 503), "HTTP 503.*Try again"),
    ],
)
def test_http_error_names_its_cause(server, client, path, response, message):
    server.routes[path] = response
    with pytest.raises(ShopifyError, match=message):
        client.execute_query(SHOP_QUERY)
    assert server.get_requests("/elsewhere") == []


def test_transient_errors_are_retried(server, client, delays):
    internal_error = {"errors": [{"message": "Internal error", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}
    rate_limit = Response("", 429, {"Retry-After": "7.0"})
    server.intercept = respond_in_sequence(DROP, Response("", 502), rate_limit, internal_error, None)
    assert client.execute_query(SHOP_QUERY) == SHOP_DATA
    assert delays == [1, 2, 7, 2]


def test_throttled_query_waits_for_its_missing_points(server, client, delays):
    query = "{ products(first: 200) { nodes { featuredMedia { preview { image { url } } } } } }"  # costs 802
    assert [client.execute_query(query) for _ in range(2)] == [{"products": {"nodes": []}}] * 2
    assert (server.throttled_count, delays) == (1, [pytest.approx((802 - 198) / 100)])


def test_endless_throttling_stops_at_the_deadline(server, tmp_path):
    server.intercept = lambda _: {"errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]}
    source = server.source.model_copy(update={"max_minutes": 0.1})
    with AdminClient(source, tmp_path) as client, pytest.raises(ShopifyError, match="max_minutes"):
        client.execute_query(SHOP_QUERY)


def test_pagination_returns_every_node(server, client):
    for number in range(1, 6):
        server.add_product(number)
    assert [node["legacyResourceId"] for node in client.iterate_nodes(PRODUCTS_QUERY, ["products"])] == list("12345")


def test_write_scope_implies_its_read_scope(server, client):
    server.scopes = {"write_products"}
    assert client.get_scopes() == {"write_products", "read_products"}
    with pytest.raises(ShopifyError, match=r"read_orders.*Add that scope"):
        client.execute_query("{ orders(first: 1) { nodes { id } } }")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("{ shop { nmae } }", "Cannot query field"),
        ("{ currentBulkOperation { id } }", "deprecated"),
        ("{ products(first: 251) { nodes { id } } }", "up to 250"),
        ("{ products(first: 99) { nodes { variants(first: 99) { nodes { id } } } } }", "Query cost"),
    ],
)
def test_server_rejects_an_invalid_query(client, query, message):
    with pytest.raises(ShopifyError, match=message):
        client.execute_query(query)


def test_error_from_a_retired_version_asks_for_an_upgrade(server, client):
    server.served_version = "2028-01"
    with pytest.raises(ShopifyError, match=r"retired API version .* 2028-01 .* Upgrade shoprec"):
        client.execute_query("{ shop { removedField } }")
