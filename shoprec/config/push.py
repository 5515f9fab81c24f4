"""The `[push]` section."""

from pydantic import Field, field_validator

from shoprec.config.section import Section
from shoprec.config.sources import Source

MAX_LIST_LENGTH = 10  # Shopify's limit


class PushSettings(Section):
    """Which store receives the product lists, and their lengths. A length of 0 turns a list off."""

    after_run: bool = False
    url: str | None = None  # selects one of several sources
    key_env: str | None = None  # names a WooCommerce key with write permission, if the source's has none
    similar: int = Field(default=4, ge=0, le=MAX_LIST_LENGTH)
    bought_together: int = Field(default=4, ge=0, le=MAX_LIST_LENGTH)

    @field_validator("url")
    @classmethod
    def normalize_url(cls, url: str | None) -> str | None:
        return Source.normalize_url(url)

    @field_validator("key_env")
    @classmethod
    def validate_key_env(cls, name: str | None) -> str | None:
        return Source.validate_key_env(name)
