"""Conversion between messages and JSON."""

import json
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from shoprec.messages.message import Message

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def serialize_messages(value: str | list[str]) -> str:
    """Encode a message, or a list of messages, as JSON. A plain `str` becomes a JSON string.

    The English text is included, so that a message remains readable after its template is removed.
    """
    return _ENCODER.encode(to_json_value(value))


def deserialize_messages(serialized: str) -> Any:
    """Decode the output of `serialize_messages`."""
    return from_json_value(json.loads(serialized))


def to_json_value(value: object) -> object:
    """Convert a message, a list or a scalar to a value that `json` can encode without losing a message's code."""
    if type(value) in (int, float, str):
        return value
    if isinstance(value, Message):
        params = {name: to_json_value(param) for name, param in value.params.items()}
        return {"text": value, "code": value.code, "params": params}
    if isinstance(value, list):
        return [to_json_value(element) for element in value]
    if isinstance(value, Real):  # a NumPy scalar, which `json` rejects
        return int(value) if isinstance(value, Integral) else float(value)
    return str(value)


def from_json_value(value: object) -> Any:
    """Invert `to_json_value`."""
    if isinstance(value, Mapping):
        params = {name: from_json_value(param) for name, param in value["params"].items()}
        return Message(value["text"], value["code"], params)
    return [from_json_value(element) for element in value] if isinstance(value, list) else value
