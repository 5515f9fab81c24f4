"""The input and output types of a view."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from starlette.datastructures import QueryParams

from shoprec.config import Settings


@dataclass(frozen=True)
class PageRequest:
    """What a view reads. `connection` is in a read transaction, and `server_url` has no trailing slash."""

    shop_directory: Path
    settings: Settings
    connection: Connection
    query: QueryParams
    server_url: str

    def get_choice(self, name: str, *choices: str) -> str:
        """Return the query parameter `name` if it is among `choices`, or else the first choice."""
        return self.query[name] if self.query.get(name) in choices else choices[0]


Context = dict[str, Any]
View = Callable[[PageRequest], Context]
