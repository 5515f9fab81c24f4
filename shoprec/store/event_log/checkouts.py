"""Links orders to visitors by the checkout token, which both the platform and the visitor's browser know."""

from collections.abc import Mapping
from sqlite3 import Connection

from shoprec.records.source import Event
from shoprec.store.connection import get_connection_path
from shoprec.store.event_log.appending import (
    LiveEvent,
    append_events,
    compute_public_digest,
    list_tombstone_keys,
    pseudonymize_event,
)
from shoprec.store.event_log.connection import get_log_path, open_event_log
from shoprec.store.identity.users import UserResolver

PURCHASE_FIELDS = ("user_id", "email", "order_id", "time", "quantity", "price", "currency")


def link_checkouts(connection: Connection, purchases_by_token: Mapping[str, Event]) -> None:
    """Log each purchase with the visitor of the `checkout` event whose `event_id` is its token, if there is one."""
    database_path = get_connection_path(connection)
    if not get_log_path(database_path).exists():
        return
    visit_sql = "select session_id, visitor_id from events where digest = ? and event = 'checkout'"
    with open_event_log(database_path) as log:
        events = []
        for token, purchase in purchases_by_token.items():
            if visit := log.connection.execute(visit_sql, (compute_public_digest(token),)).fetchone():
                values = {name: getattr(purchase, name) for name in PURCHASE_FIELDS}
                events.append(LiveEvent("purchase", str(purchase.item_id), f"checkout:{token}", *visit, **values))
        resolver = UserResolver(connection)
        for event in events:
            pseudonymize_event(resolver, event)
        with log.lock_writes():
            forgotten_keys = resolver.find_forgotten([key for event in events for key in list_tombstone_keys(event)])
            append_events(
                log.connection, [event for event in events if forgotten_keys.isdisjoint(list_tombstone_keys(event))]
            )
