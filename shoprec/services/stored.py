"""The base of the records that the server keeps as JSON files, outside the database, which a job may have locked."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from shoprec.config.atomic import write_atomically
from shoprec.errors import NotFoundError

RECORD_ID_PATTERN = r"\d{20}-[0-9a-f]{8}"


class StoredRecord(BaseModel):
    """A model whose file only its owner can read."""

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            raise NotFoundError(f"{path} is missing or damaged.") from None

    def write_file(self, path: Path) -> None:
        with write_atomically(path, private=True) as temporary_path:
            temporary_path.write_text(self.model_dump_json(), encoding="utf-8")


def create_record_id() -> str:
    """Return an id that sorts by its time of creation."""
    return f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}"
