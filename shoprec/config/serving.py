"""The `[serve]` and `[[exports]]` sections."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, field_validator, model_validator

from shoprec.config.section import Section, wrap_in_list

ExportFormat = Literal["csv", "json", "sqlite", "woocommerce", "shopify", "mail-merge"]
ExportTable = Literal[
    "recommendations", "model_recommendations", "similar_items", "bought_together", "popular_items", "item_grades"
]
FORMATS_BY_SUFFIX = {".csv": "csv", ".json": "json", ".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite"}
ORIGIN_PATTERN = re.compile(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?/?")
PUBLIC_URL_PATTERN = re.compile(ORIGIN_PATTERN.pattern.removesuffix("/?") + r"(/[\w.~%-]+)*")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class ServeSettings(Section):
    """Where the server listens, whether it runs the schedule, which sites may use it, and its limits."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8000, ge=0, le=65535)
    schedule: bool = True
    public_url: str | None = None
    origins: tuple[str, ...] = ()
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(wrap_in_list)] = ()
    events_per_minute: int = Field(default=600, ge=1)
    event_retention_days: int = Field(default=90, ge=1, le=36_500)
    max_event_log_mb: int = Field(default=2048, ge=1)
    max_upload_mb: int = Field(default=200, ge=1)

    @field_validator("public_url")
    @classmethod
    def normalize_public_url(cls, url: str | None) -> str | None:
        if url is not None and not PUBLIC_URL_PATTERN.fullmatch(url := url.strip().rstrip("/")):
            raise ValueError(f"{url!r} is not an address such as https://recs.shop.example, with no query or password")
        return url

    @field_validator("origins")
    @classmethod
    def normalize_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        """Rewrite each origin as a browser sends it in the Origin header."""
        normalized = []
        for origin in origins:
            if not (match := ORIGIN_PATTERN.fullmatch(origin.strip().lower())):
                raise ValueError(f"{origin!r} is not an origin such as https://shop.example, with no path and no *")
            scheme, host, port = match.groups("")
            normalized.append(
                f"{scheme}://{host.encode('idna').decode()}{'' if port == DEFAULT_PORTS[scheme] else port}"
            )
        return tuple(normalized)


class ExportSettings(Section):
    """One exported file."""

    path: Path
    format: ExportFormat
    table: ExportTable | None = None
    n: int | None = Field(default=None, ge=1, le=1000)
    orders: Annotated[tuple[Path, ...], BeforeValidator(wrap_in_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def infer_format(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("format") or "path" not in values:
            return values
        suffix = Path(str(values["path"])).suffix.lower()
        if not (export_format := "mail-merge" if values.get("orders") else FORMATS_BY_SUFFIX.get(suffix)):
            raise ValueError("end the file's name in .csv, .json or .db, or give its format")
        return values | {"format": export_format}

    @model_validator(mode="after")
    def validate_format_options(self) -> Self:
        if (self.format == "mail-merge") != bool(self.orders):
            raise ValueError("the mail-merge format, and no other, takes orders: a file with the shoppers' addresses")
        if self.table and self.format not in ("csv", "json", "sqlite"):
            raise ValueError("table goes with the formats csv, json and sqlite")
        return self
