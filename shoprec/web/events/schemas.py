"""The request and response bodies of `POST /api/events`."""

from datetime import datetime, tzinfo
from time import time
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from shoprec.errors import UsageError
from shoprec.store.event_log.appending import LiveEvent

MAX_BATCH_LENGTH = 100
MAX_BODY_BYTES = 64 * 1024
MAX_CLOCK_SKEW_SECONDS = 86_400
MAX_ECHOED_LENGTH = 50
IDENTIFYING_FIELDS = ("session_id", "visitor_id", "user_id", "email", "order_id")
GUEST_USER_ID = "0"  # WooCommerce's customer id of every guest

PRINTABLE_PATTERN = r"^\P{Cc}*$"
Identifier = Annotated[str, Field(max_length=128, pattern=PRINTABLE_PATTERN)]


class Event(BaseModel):
    """Something that a visitor did. A null or blank field counts as absent."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    event: Literal["view", "favorite", "cart", "purchase", "refund", "impression", "click", "checkout"]
    item_id: str = Field(min_length=1, max_length=2000, pattern=PRINTABLE_PATTERN)
    event_id: Identifier | None = None
    session_id: Identifier | None = None
    visitor_id: Identifier | None = None
    placement: str | None = Field(None, max_length=64, pattern=r"^[\w :/-]*$")
    user_id: str | None = Field(None, max_length=254, pattern=PRINTABLE_PATTERN)
    email: str | None = Field(None, max_length=254, pattern=r"^([^@\s]+@[^@\s]+\.[^@\s]+)?$")
    order_id: Identifier | None = None
    time: datetime | None = None
    quantity: float | None = Field(None, gt=0, le=1e9)
    price: float | None = Field(None, ge=0, le=1e12)
    currency: str | None = Field(None, pattern="^([A-Za-z]{3})?$")


class Receipt(BaseModel):
    """`accepted` events are durable. `ignored` ones were dropped on purpose, and must not be sent again."""

    accepted: int
    ignored: int


BATCH_ADAPTER = TypeAdapter(Annotated[list[Event], Field(min_length=1, max_length=MAX_BATCH_LENGTH)])


def parse_events(body: bytes, timezone: tzinfo, is_trusted: bool) -> list[LiveEvent]:
    """Validate a batch, or raise `UsageError` with the index and field. A time without an offset is in `timezone`."""
    try:
        models = BATCH_ADAPTER.validate_json(body)
    except ValidationError as error:
        detail = error.errors()[0]
        if not detail["loc"]:
            raise UsageError(f"Send a JSON array of 1 to {MAX_BATCH_LENGTH} events. {detail['msg']}.") from None
        location = ".".join(map(str, detail["loc"][1:]))[:MAX_ECHOED_LENGTH] or "event"
        raise UsageError(f"{describe_field(int(detail['loc'][0]), location)} is invalid. {detail['msg']}.") from None
    return [_convert_event(index, model, timezone, is_trusted) for index, model in enumerate(models)]


def describe_field(index: int, name: str) -> str:
    return f"`{name}` of the event at index {index}"


def _convert_event(index: int, model: Event, timezone: tzinfo, is_trusted: bool) -> LiveEvent:
    values = {name: value for name, value in vars(model).items() if value is not None and value != ""}
    if model.user_id == GUEST_USER_ID:
        del values["user_id"]
    if values.keys().isdisjoint(IDENTIFYING_FIELDS):
        fields = ", ".join(IDENTIFYING_FIELDS)
        raise UsageError(f"{describe_field(index, 'session_id')} is missing. Give at least one of {fields}.")
    if model.time:
        values["time"] = int(model.time.replace(tzinfo=model.time.tzinfo or timezone).timestamp())
        if not 0 < values["time"] < time() + MAX_CLOCK_SKEW_SECONDS:
            raise UsageError(f"{describe_field(index, 'time')} is in the future or before 1970. Check the clock.")
    if model.currency:
        values["currency"] = model.currency.upper()
    return LiveEvent(**values, is_trusted=is_trusted)
