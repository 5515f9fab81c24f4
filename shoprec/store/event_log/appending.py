"""Pseudonymizes, deduplicates and appends events."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from itertools import chain
from operator import attrgetter
from sqlite3 import Connection
from time import time_ns

from shoprec.store.connection import begin_transaction, fetch_value
from shoprec.store.identity.users import UserResolver, is_email_address
from shoprec.store.tombstones import build_order_key, build_session_key

PUBLIC_EVENT_TYPES = ("view", "cart", "impression", "click", "checkout")
TRUSTED_FIELDS = ("user_id", "email", "order_id", "time", "quantity", "price", "currency")
SECONDS_PER_DAY = 86_400
IP_ADDRESS_PATTERN = re.compile(r"\d{1,3}(\.\d{1,3}){3}|^[\da-f]{0,4}(:[\da-f]{0,4}){2,7}$", re.IGNORECASE)

CONTENT_COLUMNS = (
    *("event", "item_id", "session_id", "visitor_id", "placement"),
    *("user_id", "email", "order_id", "quantity", "price", "currency"),
)
INSERTED_COLUMNS_SQL = ", ".join(("event_no", "digest", "time", "is_trusted", *CONTENT_COLUMNS))
MAX_ROWS_PER_INSERT = 256

get_content = attrgetter(*CONTENT_COLUMNS)


@dataclass(slots=True)
class LiveEvent:
    """A row of the log. A `time` of None means the time of receipt."""

    event: str
    item_id: str
    event_id: str | None = None
    session_id: str | None = None
    visitor_id: str | None = None
    placement: str | None = None
    user_id: str | None = None
    email: str | None = None
    order_id: str | None = None
    time: int | None = None
    quantity: float | None = None
    price: float | None = None
    currency: str | None = None
    is_trusted: bool = True

    def find_trusted_field(self) -> str | None:
        """Return the first field whose value needs the token, or None if any client may send this event."""
        if self.event not in PUBLIC_EVENT_TYPES:
            return "event"
        for name in TRUSTED_FIELDS:
            if getattr(self, name) is not None:
                return name
        return None


def encode_opaque_id(resolver: UserResolver, value: str | None) -> str | None:
    """Return the stored form of a session or visitor id, which is hashed if it holds an e-mail or IP address."""
    if value and (is_email_address(value) or IP_ADDRESS_PATTERN.search(value)):
        return resolver.hash_email(value)
    return value


def pseudonymize_event(resolver: UserResolver, event: LiveEvent) -> None:
    """Replace the identifiers of `event` with their stored forms."""
    event.session_id = encode_opaque_id(resolver, event.session_id)
    event.visitor_id = encode_opaque_id(resolver, event.visitor_id)
    event.user_id = event.user_id and resolver.encode_user_id(event.user_id)
    event.email = event.email and resolver.hash_email(event.email)


def list_tombstone_keys(event: LiveEvent) -> list[str]:
    """Return the keys whose tombstones block a pseudonymized `event`: its user's, else its order's and session's."""
    if event.user_id or event.email:
        return [alias for alias in (event.user_id, event.email) if alias]
    keys = [build_session_key(value) for value in (event.session_id, event.visitor_id) if value]
    return [*keys, build_order_key(event.order_id, event.time or time_ns() / 1e9)] if event.order_id else keys


def append_events(log: Connection, events: Sequence[LiveEvent]) -> None:
    """Commit the `events` that the log does not already hold."""
    now_microseconds = time_ns() // 1000
    now = now_microseconds // 1_000_000
    with begin_transaction(log):
        first_number = max(now_microseconds, (fetch_value(log, "select seq from sqlite_sequence") or 0) + 1)
        rows = []
        for number, event in enumerate(events, first_number):
            digest, previous_digest = _compute_digests(event, now // SECONDS_PER_DAY)
            rows.append((number, digest, event.time or now, event.is_trusted, *get_content(event), previous_digest))
        # `executemany` waits for the GIL after each row. Lengths are powers of two, so few statements are compiled.
        while rows:
            row_count = min(MAX_ROWS_PER_INSERT, 2 ** (len(rows).bit_length() - 1))
            log.execute(_build_insert_sql(row_count), list(chain.from_iterable(rows[:row_count])))
            del rows[:row_count]


def compute_public_digest(event_id: str) -> int:
    """Return the `digest` of the event that a client without the token sent with `event_id`."""
    return _hash_key(event_id, True)


def get_used_bytes(log: Connection) -> int:
    pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(fetch_value(log, f"select (page_count - freelist_count) * page_size from {pragmas}"))


@cache
def _build_insert_sql(row_count: int) -> str:
    placeholders = ", ".join("?" * (INSERTED_COLUMNS_SQL.count(",") + 2))
    return f"""
        with new ({INSERTED_COLUMNS_SQL}, previous_digest) as (values {", ".join([f"({placeholders})"] * row_count)})
        insert into events ({INSERTED_COLUMNS_SQL}) select {INSERTED_COLUMNS_SQL} from new
        where not exists (select 1 from events where digest = previous_digest) on conflict (digest) do nothing
    """


def _compute_digests(event: LiveEvent, day: int) -> tuple[int, int | None]:
    """Return the idempotency key of `event` on `day`, and its key on the day before if that differs.

    Without an id, a time or an order, only the delay tells a retry from a new action, so the key includes the day.
    """
    if event.event_id:
        # Separate key spaces, so that a public client cannot suppress a purchase by guessing its id.
        return _hash_key(event.event_id, event.find_trusted_field() is None), None
    content = get_content(event)
    if event.order_id and event.event == "purchase":
        return _hash_key(content), None
    if event.order_id or event.time:
        return _hash_key(content, event.time), None
    return _hash_key(content, None, day), _hash_key(content, None, day - 1)


def _hash_key(*parts: object) -> int:
    """Hash `parts` to 64 bits. The digests are stored keys, so the algorithm must never change."""
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=8).digest(), signed=True)
