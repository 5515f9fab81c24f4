import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from json import dumps
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.errors import UsageError
from shoprec.store.event_log.connection import get_log_path
from shoprec.web.events import limits
from shoprec.web.events.schemas import Event, parse_events
from tests.helpers.shops import query_rows, write_settings
from tests.helpers.storefront import AUTHORIZATION, TOKEN, post_events, read_event_log, serve_shop

SHOP_ORIGIN = "https://shop.example"
VIEW = {"event": "view", "item_id": "tea-01", "session_id": "s1"}
PURCHASE = {"event": "purchase", "item_id": "tea-02", "order_id": "live-1", "user_id": "u002", "price": 2.5}
BEHIND_PROXY = 'trusted_proxies = ["127.0.0.1"]'


@contextmanager
def serve_publicly(shop, serve_toml=""):
    write_settings(shop, f"[serve]\n{serve_toml}")
    with serve_shop(shop, TOKEN, [SHOP_ORIGIN]) as client:
        yield client


@pytest.fixture
def public_client(mutable_shop):
    with serve_publicly(mutable_shop) as client:
        yield client


def test_malformed_batch_names_the_index_and_field_and_stores_nothing(public_client, mutable_shop):
    invalid_values = [
        *[("event", "like"), ("item_id", " "), ("item_id", "a\0b"), ("session_id", None), ("session_id", "s" * 129)],
        *[("quantity", 0), ("price", -1), ("price", "NaN"), ("currency", "euro"), ("email", "nobody"), ("colour", 1)],
        *[("time", "yesterday"), ("time", "2999-01-01"), ("time", -5), ("placement", "ann@example.com")],
    ]
    for name, value in invalid_values:
        response = post_events(public_client, [VIEW, VIEW | {name: value}], AUTHORIZATION)
        assert response.status == 400, name
        assert f"`{name}` of the event at index 1" in response.json["error"]
    for batch in ([], VIEW, [VIEW] * 101, [VIEW, 7]):
        assert post_events(public_client, batch, AUTHORIZATION).status == 400
    assert post_events(public_client, [VIEW | {"item_id": "x" * 1000}] * 70, AUTHORIZATION).status == 413
    assert read_event_log(mutable_shop) == []


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from(list(Event.model_fields)),
        st.none() | st.integers() | st.floats() | st.text() | st.datetimes().map(str) | st.lists(st.booleans()),
        max_size=2,
    )
)
def test_parser_returns_events_or_raises_usage_error(overrides):
    with suppress(UsageError):
        [event] = parse_events(dumps([VIEW | overrides]).encode(), ZoneInfo("Asia/Shanghai"), True)
        assert event.item_id and (event.time is None or event.time > 0)


def test_values_are_normalized():
    body = dumps([PURCHASE | {"item_id": 7, "user_id": 0, "email": "", "currency": "cny", "time": "2025-01-01 08:00"}])
    [event] = parse_events(body.encode(), ZoneInfo("Asia/Shanghai"), True)
    assert (event.item_id, event.user_id, event.email, event.currency, event.time) == (
        "7",
        None,
        None,
        "CNY",
        1735689600,
    )


def test_concurrent_retries_count_once(public_client, mutable_shop):
    batches = [[VIEW | {"event_id": f"e{index % 20}"}, PURCHASE] for index in range(60)]
    with ThreadPoolExecutor(12) as executor:
        assert set(executor.map(lambda batch: post_events(public_client, batch, AUTHORIZATION).status, batches)) == {
            202
        }
    assert len(read_event_log(mutable_shop)) == 21


def test_ingestion_does_not_wait_for_a_writer_of_the_database(public_client, mutable_shop):
    with closing(sqlite3.connect(mutable_shop.database)) as connection:
        connection.execute("begin exclusive")
        assert post_events(public_client, [PURCHASE], AUTHORIZATION).status == 202
        assert post_events(public_client, [VIEW]).status == 202
    assert len(read_event_log(mutable_shop)) == 2


def test_public_client_needs_an_allowed_origin_and_public_fields(public_client, mutable_shop):
    for origin in (SHOP_ORIGIN, "null"):
        response = post_events(public_client, [VIEW], {"Origin": origin, "Content-Type": "text/plain"})
        preflight = public_client.send_request("/api/events", {"Origin": origin}, "OPTIONS")
        assert (response.status, preflight.status) == (202, 204)
        assert {reply.headers["access-control-allow-origin"] for reply in (response, preflight)} == {origin}
    cart = VIEW | {"event": "cart"}
    for headers in ({"Origin": "https://other.example"}, {"Authorization": "Bearer wrong"}):
        assert post_events(public_client, [cart], headers).status == 401
    for name, value in {"event": "favorite", "user_id": "u1", "price": 0, "time": "2025-01-01"}.items():
        response = post_events(public_client, [cart, cart | {name: value}])
        assert (response.status, f"`{name}` of the event at index 1" in response.json["error"]) == (401, True)
    assert post_events(public_client, [VIEW | {"item_id": "invented"}]).json == {"accepted": 0, "ignored": 1}
    assert read_event_log(mutable_shop) == [("view", "tea-01")]


def test_public_events_need_origins(sample_shop):
    with serve_shop(sample_shop, token="") as client:
        assert {post_events(client, [VIEW], headers).status for headers in ({}, {"Origin": "null"})} == {401}


def test_known_crawler_is_ignored(public_client, mutable_shop):
    crawler = {"User-Agent": "Mozilla/5.0 (compatible; Baiduspider/2.0)"}
    browser = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}
    assert [post_events(public_client, [VIEW], headers).json["accepted"] for headers in (crawler, browser)] == [0, 1]


def test_client_counts_once_per_item_under_any_session_alias_or_address_prefix(mutable_shop):
    with serve_publicly(mutable_shop, BEHIND_PROXY) as client:
        for index in range(6):
            views = [VIEW | {"session_id": f"s{index}-{alias}", "item_id": alias} for alias in ("tea-01", "SKU-tea-01")]
            post_events(client, views, {"X-Forwarded-For": f"192.0.2.{index}, 2001:db8::{index}"})
        assert len(read_event_log(mutable_shop)) == 1
        post_events(client, [VIEW], {"X-Forwarded-For": "203.0.113.9"})
    assert len(read_event_log(mutable_shop)) == 2


@pytest.mark.parametrize(("serve_toml", "other_client_status"), [("", 429), (BEHIND_PROXY, 202)])
def test_rate_limit_ignores_addresses_that_no_trusted_proxy_added(mutable_shop, serve_toml, other_client_status):
    with serve_publicly(mutable_shop, f"events_per_minute = 1\n{serve_toml}") as client:
        assert post_events(client, [VIEW], {"X-Forwarded-For": "203.0.113.1"}).status == 202
        response = post_events(client, [VIEW], {"X-Forwarded-For": "192.0.2.1, 203.0.113.1"})
        assert (response.status, int(response.headers["retry-after"]) > 0) == (429, True)
        assert post_events(client, [VIEW], {"X-Forwarded-For": "203.0.113.2"}).status == other_client_status
        assert post_events(client, [VIEW], AUTHORIZATION).status == 202


def test_rate_limiter_refills_and_caps_a_day(monkeypatch):
    limiter, now, event_count = limits.RateLimiter(60), 0, 0
    monkeypatch.setattr(limits, "monotonic", lambda: now)
    limiter.consume_tokens("client", 70)
    assert limiter.get_retry_seconds("client") == 10
    while now < 86_400:
        now += limiter.get_retry_seconds("client")
        limiter.consume_tokens("client", 10)
        event_count += 10
    assert event_count == pytest.approx(2 * 60 * limits.DAILY_LIMIT_FACTOR, rel=0.02)


def test_no_address_is_stored(mutable_shop):
    address, ip_address = "private.person@example.com", "203.0.113.77"
    with serve_publicly(mutable_shop, BEHIND_PROXY) as client:
        post_events(client, [PURCHASE | {"user_id": address, "email": address, "event_id": address}], AUTHORIZATION)
        post_events(client, [VIEW | {"session_id": address, "visitor_id": ip_address}], {"X-Forwarded-For": ip_address})
    assert len(read_event_log(mutable_shop)) == 2
    content = b"".join(path.read_bytes() for path in mutable_shop.folder.rglob("*") if path.is_file())
    assert address.encode() not in content and ip_address.encode() not in content


def test_forgotten_user_is_dropped(public_client, mutable_shop):
    mutable_shop.forget("u002")
    events = [PURCHASE, VIEW | {"email": "U002@example.com"}, VIEW | {"user_id": "u003"}]
    assert post_events(public_client, events, AUTHORIZATION).json == {"accepted": 1, "ignored": 2}
    assert read_event_log(mutable_shop, "user_id") == [("u003",)]


def test_forget_erases_live_events_and_blocks_their_order_and_browser(public_client, mutable_shop):
    view = VIEW | {"visitor_id": "erased-browser"}
    purchase = PURCHASE | {"user_id": "erased-user", "order_id": "erased-order", "visitor_id": "erased-browser"}
    refund = {"event": "refund", "item_id": "tea-02", "order_id": "erased-order"}
    post_events(public_client, [view, purchase], AUTHORIZATION)
    mutable_shop.run()
    post_events(public_client, [purchase | {"item_id": "tea-03"}], AUTHORIZATION)

    mutable_shop.forget("erased-user")

    assert post_events(public_client, [view, purchase, refund], AUTHORIZATION).json["accepted"] == 0
    assert [path.name for path in mutable_shop.database.parent.glob("*.db*") if b"erased-" in path.read_bytes()] == []


def test_events_reach_the_facts_once(public_client, mutable_shop):
    refund = PURCHASE | {"event": "refund", "quantity": 1}
    first_events = [VIEW, VIEW | {"event": "impression"}, PURCHASE | {"quantity": 2, "currency": "EUR"}]
    for events in (first_events, [*first_events, refund]):
        post_events(public_client, events, AUTHORIZATION)
        mutable_shop.run()
    sql = "select event, user_id, session_id, quantity from events where order_id = 'live-1' or session_id = 's1'"
    assert query_rows(mutable_shop, f"{sql} order by event") == [
        ("purchase", "u002", None, 2),
        ("refund", "u002", None, 1),
        ("view", None, "s1", 1),
    ]


def test_only_anonymous_live_actions_expire(public_client, mutable_shop):
    old_view = VIEW | {"time": "2025-03-01"}
    mutable_shop.import_files(pd.DataFrame([old_view | {"session_id": "imported"}]))
    events = [VIEW | {"session_id": "recent"}, old_view, old_view | {"session_id": "known", "user_id": "u003"}]
    post_events(public_client, [*events, old_view | {"session_id": "buyer", "event": "purchase"}], AUTHORIZATION)
    mutable_shop.run()
    sessions = mutable_shop.query("select session_id from events where session_id is not null")["session_id"]
    assert sorted(sessions) == ["buyer", "imported", "known", "recent"]


def test_full_log_rejects_only_public_events(mutable_shop):
    with serve_publicly(mutable_shop, "max_event_log_mb = 1") as client:
        for number in range(25):
            batch = [VIEW | {"event_id": f"{number}-{index}", "item_id": "x" * 500} for index in range(100)]
            assert post_events(client, batch, AUTHORIZATION).status == 202
        response = post_events(client, [VIEW])
    assert (response.status, "max_event_log_mb" in response.json["error"]) == (503, True)


def test_failed_write_is_not_acknowledged_and_can_be_repeated(public_client, mutable_shop):
    get_log_path(mutable_shop.database).write_text("not a database" * 100)
    response = post_events(public_client, [VIEW])
    assert (response.status, int(response.headers["retry-after"]) > 0) == (503, True)
    get_log_path(mutable_shop.database).unlink()
    assert post_events(public_client, [VIEW]).json["accepted"] == 1


def test_relayed_events_have_the_limits_of_their_visitor(mutable_shop):
    def relay_event(event, address, **headers):
        return post_events(client, [event], AUTHORIZATION | {"X-Shoprec-Client": address} | headers)

    with serve_shop(mutable_shop, TOKEN) as client:
        addresses = ["192.0.2.1", "192.0.2.1", "192.0.2.2"]
        assert [relay_event(VIEW, address).json["accepted"] for address in addresses] == [1, 0, 1]
        assert relay_event(VIEW, "192.0.2.3", **{"User-Agent": "Baiduspider/2.0"}).json["accepted"] == 0
        assert relay_event(PURCHASE, "192.0.2.1").status == relay_event(PURCHASE, "").status == 401
        assert post_events(client, [VIEW], {"X-Shoprec-Client": "192.0.2.4"}).status == 401
