import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from pydantic import ValidationError

from shoprec.config.serving import ServeSettings
from shoprec.errors import ShoprecError
from shoprec.web import credentials
from shoprec.web.credentials import Credentials
from shoprec.web.dashboard.routers import PAGES
from tests.helpers.storefront import TOKEN, serve_shop

SHOP_ORIGIN = "https://shop.example"
PUBLIC_PATHS = [
    "/api/popular",
    *(f"/api/{name}?item=tea-01" for name in ("similar", "bought-together", "basket", "session")),
]
PRIVATE_PATHS = [
    "/api/recommendations?user=u001",
    "/api/product?item=tea-01",
    "/",
    *(f"/{page}?id=tea-01&q=u" for page in PAGES if page != "overview"),
]


def get_status_codes(client, paths, headers=None):
    return {client.send_request(path, headers).status for path in paths}


def post_form(client, path, headers=None, **fields):
    form_headers = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
    return client.send_request(path, form_headers, "POST", urlencode(fields))


def log_in(client, token=TOKEN, headers=None, **fields):
    return post_form(client, "/login", headers, token=token, **fields)


@pytest.fixture(scope="module")
def token_client(sample_shop):
    with serve_shop(sample_shop, TOKEN, [SHOP_ORIGIN]) as client:
        yield client


@pytest.fixture(scope="module")
def client(sample_shop):
    """An anonymous client of a server with a generated token."""
    with serve_shop(sample_shop, token="") as client:
        yield client


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:80"])
def test_local_request_reads_only_product_lists(client, host):
    assert get_status_codes(client, PUBLIC_PATHS, {"Host": host}) == {200}
    assert get_status_codes(client, PRIVATE_PATHS, {"Host": host}) == {401}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example"},
        {"Host": "127.0.0.1.shop.example"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-Host": "localhost"},
        {"Forwarded": "for=127.0.0.1"},
        {"X-Real-IP": "127.0.0.1"},
        {"Host": "shop.example", "Authorization": "Bearer "},
        {"Host": "shop.example", "Cookie": "shoprec_login=../token."},
    ],
    ids=lambda headers: " ".join(headers),
)
def test_foreign_host_or_proxy_header_is_not_local(client, headers):
    assert get_status_codes(client, PUBLIC_PATHS + PRIVATE_PATHS, headers) == {401}
    assert post_form(client, "/search", headers, q="u001@example.com").status == 401
    assert log_in(client, "", headers=headers).status == 401
    assert get_status_codes(client, ["/health", "/openapi.json", "/static/strip.js"], headers) == {200}


def test_http_1_0_request_is_not_local(client):
    with socket.create_connection(("127.0.0.1", client.port)) as connection, connection.makefile("rb") as response:
        connection.sendall(b"GET /api/popular HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 401 " in response.readline()


def test_host_header_is_ignored_on_non_loopback_address(sample_shop):
    with serve_shop(sample_shop, token="", on_loopback=False) as client:
        assert get_status_codes(client, PUBLIC_PATHS + PRIVATE_PATHS) == {401}


@pytest.mark.parametrize("token", ["short", "令牌" * 10, "sixteen or more characters"])
def test_invalid_token_is_rejected(tmp_path, token):
    with pytest.raises(ShoprecError, match="SHOPREC_TOKEN"):
        Credentials(tmp_path, token)


def test_empty_token_file_is_rejected(tmp_path):
    (tmp_path / "token").touch()
    with pytest.raises(ShoprecError, match="Delete it"):
        Credentials(tmp_path)


def test_token_is_generated_once_into_a_private_file(tmp_path):
    with ThreadPoolExecutor(8) as executor:
        [token] = set(executor.map(lambda _: Credentials(tmp_path).token, range(8)))
    [path] = tmp_path.iterdir()
    assert (path.read_text().strip(), path.stat().st_mode & 0o777) == (token, 0o600)
    path.chmod(0o644)
    assert (Credentials(tmp_path).token, path.stat().st_mode & 0o777) == (token, 0o600)
    assert Credentials(tmp_path / "other").token != token


def test_login_code_expires(tmp_path, monkeypatch):
    issuer = Credentials(tmp_path)
    code = issuer.create_login_code()
    expired_time = credentials.time() + credentials.LOGIN_CODE_LIFETIME_SECONDS + 1
    monkeypatch.setattr(credentials, "time", lambda: expired_time)
    assert not issuer.redeem_login_code(code)


def test_configured_token_is_required_for_local_requests(token_client):
    for authorization in ("", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é"):
        assert get_status_codes(token_client, PRIVATE_PATHS, {"Authorization": authorization}) == {401}
    assert get_status_codes(
        token_client, PRIVATE_PATHS, {"Authorization": f"bearer {TOKEN}", "Host": "shop.example"}
    ) == {200}


def test_cors_is_granted_only_for_product_lists_and_allowed_origins(token_client):
    def get_cors_result(path, **headers):
        response = token_client.send_request(path, headers)
        return response.status, response.headers["access-control-allow-origin"]

    assert {get_cors_result(path, Origin=SHOP_ORIGIN) for path in PUBLIC_PATHS} == {(200, SHOP_ORIGIN)}
    assert get_cors_result("/api/similar?item=new", Origin=SHOP_ORIGIN) == (404, SHOP_ORIGIN)
    assert get_cors_result("/api/popular?n=0", Origin=SHOP_ORIGIN) == (400, SHOP_ORIGIN)
    assert token_client.send_request("/api/popular").headers["vary"] == "origin"
    assert {get_cors_result(path, Origin=f"{SHOP_ORIGIN}.example") for path in PUBLIC_PATHS} == {(401, None)}
    assert {get_cors_result(path, Origin=SHOP_ORIGIN) for path in PRIVATE_PATHS} == {(401, None)}
    assert {get_cors_result(path, Origin=SHOP_ORIGIN, Authorization=f"Bearer {TOKEN}") for path in PRIVATE_PATHS} == {
        (200, None)
    }


def test_origins_are_normalized():
    raw_origins = [
        "HTTPS://Shop.Example/",
        "https://shop.example:443",
        "http://localhost:3000",
        "https://bücher.example",
    ]
    assert ServeSettings(origins=raw_origins).origins == (
        SHOP_ORIGIN,
        SHOP_ORIGIN,
        "http://localhost:3000",
        "https://xn--bcher-kva.example",
    )
    for invalid_origin in ("*", "null", "shop.example", "https://*.example", "https://shop.example/tea"):
        with pytest.raises(ValidationError, match="not an origin"):
            ServeSettings(origins=[invalid_origin])


def test_session_cookie_is_signed_and_expires(token_client, monkeypatch, tmp_path):
    assert log_in(token_client, "wrong").headers["set-cookie"] is None
    cookie = log_in(token_client, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert TOKEN not in cookie
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    cookie_header = cookie.partition(";")[0]
    assert get_status_codes(token_client, PRIVATE_PATHS, {"Cookie": cookie_header}) == {200}
    assert get_status_codes(token_client, PRIVATE_PATHS, {"Cookie": cookie_header.replace("=", "=9")}) == {401}
    assert not Credentials(tmp_path, TOKEN + "2").is_valid_session(cookie_header.partition("=")[2])
    expired_time = credentials.time() + credentials.SESSION_LIFETIME_SECONDS + 1
    monkeypatch.setattr(credentials, "time", lambda: expired_time)
    assert get_status_codes(token_client, PRIVATE_PATHS, {"Cookie": cookie_header}) == {401}


@pytest.mark.parametrize("url", ["product?id=a%2Fb", "preview?item=a&item=%E8%8C%B6+1&lang=zh", "./?lang=zh", "data"])
def test_login_returns_to_the_page_and_its_query(token_client, url):
    action = re.search('action="(login.*?)"', token_client.send_request(f"/{url.removeprefix('./')}").text)[1]
    assert action in post_form(token_client, f"/{action}", token="wrong").text
    assert post_form(token_client, f"/{action}", token=TOKEN).headers["location"] == url


@pytest.mark.parametrize("url", ["//shop.example", "https://shop.example", "/\\shop.example", "../a", "a?b\r\nc: d"])
def test_login_redirects_only_within_the_dashboard(token_client, url):
    assert post_form(token_client, f"/login?{urlencode({'next': url})}", token=TOKEN).headers["location"] == "./"


def test_browser_gets_a_page_at_any_path(token_client):
    for path, expected_status in (("/login", 200), ("/logout", 405), ("/hide", 405), ("/missing", 404)):
        response = token_client.send_request(path, {"Accept": "text/html"})
        assert (response.status, response.headers.get_content_type()) == (expected_status, "text/html")
    assert token_client.send_request("/api/missing", {"Accept": "text/html"}).json["error"]


def test_oversized_form_is_rejected(token_client):
    assert log_in(token_client, "x" * 5000).status == 413
    assert post_form(token_client, "/search", q="x" * 5000).status == 413


def test_logout_clears_session_cookie(token_client):
    assert {'shoprec_login=""', "Max-Age=0"} <= set(
        post_form(token_client, "/logout").headers["set-cookie"].split("; ")
    )


def test_logout_ends_only_that_session_and_survives_a_restart(mutable_shop):
    with serve_shop(mutable_shop, TOKEN) as client:
        ended, active = ({"Cookie": log_in(client).headers["set-cookie"].partition(";")[0]} for _ in range(2))
        post_form(client, "/logout", ended)
        assert [client.send_request("/runs", cookie).status for cookie in (ended, active)] == [401, 200]
    with serve_shop(mutable_shop, TOKEN) as client:
        assert [client.send_request("/runs", cookie).status for cookie in (ended, active)] == [401, 200]


def test_unauthorized_request_gets_json_error_or_login_form(token_client):
    api_response = token_client.send_request("/api/recommendations?user=a&user=b")
    page_response = token_client.send_request("/product?id=tea-01")
    for response in (api_response, page_response):
        assert (response.status, response.headers["www-authenticate"]) == (401, "Bearer")
    assert "shoprec token" in api_response.json["error"]
    assert 'type="password"' in page_response.text
