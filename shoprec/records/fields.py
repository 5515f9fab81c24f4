"""Field types of the records that Pydantic writes as JSON."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from shoprec.messages.serialization import deserialize_messages, serialize_messages


def _restore_message(value: Any, info: ValidationInfo) -> Any:
    return deserialize_messages(value) if info.mode == "json" else value


# A string that keeps its code and parameters if it is a `Message`.
StoredMessage = Annotated[str, PlainValidator(_restore_message), PlainSerializer(serialize_messages, str)]
