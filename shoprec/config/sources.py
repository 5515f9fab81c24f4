"""The `[[sources]]` sections."""

import re
from ipaddress import ip_address
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from shoprec.config.section import Section
from shoprec.messages import sources as messages

FileKind = Literal["aliases", "tags", "reviews", "events", "products"]
DateOrder = Literal["day-first", "month-first"]

FILE_SETTINGS = {"files", "kind", "map", "item", "dates", "encoding", "complete"}
SHOPIFY_ADMIN_SETTINGS = {"url", "client_id", "client_secret_env", "access_token_env", "timeout_seconds", "max_minutes"}
SHOPIFY_ORIGIN_PATTERN = re.compile(r"https://[a-z0-9][a-z0-9-]*\.myshopify\.com")


class Selectors(Section):
    """CSS selectors for a site whose markup is missing or wrong. Each reads text, or `::attr(name)`."""

    product: str | None = None  # matches only on product pages; fields are searched inside it first
    item_id: str | None = None
    title: str | None = None
    category: str | None = None
    brand: str | None = None
    description: str | None = None
    sku: str | None = None
    price: str | None = None
    image_url: str | None = None
    sold_out: str | None = None
    mark: str | None = None
    review_count: str | None = None

    tag: str | None = None
    complaint_tag: str | None = None

    review: str | None = None  # matches each review; the `review_` selectors apply inside it
    review_id: str | None = None
    review_user: str | None = None
    review_stars: str | None = None
    review_text: str | None = None
    review_follow_up: str | None = None
    review_time: str | None = None
    more_reviews: str | None = None

    follow: str | None = None

    @field_validator("*")
    @classmethod
    def validate_css(cls, css: str | None) -> str | None:
        from cssselect import SelectorError
        from parsel import css2xpath

        try:
            return css if css is None else css2xpath(css) and css
        except SelectorError as error:
            raise ValueError(messages.INVALID_SELECTOR(css=css, detail=str(error))) from None

    @model_validator(mode="after")
    def validate_review_selectors(self) -> Self:
        if bool(self.review) != bool(self.review_text or self.review_stars):
            raise ValueError(messages.INCOMPLETE_REVIEW_SELECTORS())
        return self


class Source(Section):
    """A site to crawl or a Shopify store to sync (`url`), or a glob of files to import (`files`)."""

    url: str | None = None
    selectors: Selectors | None = None
    key_env: str | None = None  # the environment variable that holds this shop's WooCommerce key
    signature_env: str | None = None  # likewise for the Signature header that Shopify issues to a merchant's crawler
    signature_input_env: str | None = None  # and for its Signature-Input header
    client_id: str | None = Field(default=None, pattern=r"^[\w-]+$")  # of a Shopify app
    client_secret_env: str | None = None  # names that app's client secret, which also signs its webhooks
    access_token_env: str | None = None  # names the permanent token of an app that was created in the store's admin
    delay_seconds: float | None = Field(default=None, ge=0)
    timeout_seconds: float = Field(default=30, gt=0)
    max_pages: int = Field(default=50_000, gt=0)
    max_minutes: float = Field(default=120, gt=0, le=24 * 60)

    files: str | None = None
    kind: FileKind | None = None
    map: dict[str, str] = Field(default_factory=dict)
    item: str | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    statuses: dict[str, Literal["placed", "cancelled", "refunded"]] = Field(default_factory=dict)
    complete: bool = False  # the files are the whole catalog

    @property
    def is_shopify_admin(self) -> bool:
        return bool(self.client_id or self.client_secret_env or self.access_token_env)

    @property
    def origin(self) -> str:
        return "://".join(urlsplit(self.url or "")[:2]).lower()

    @field_validator("url")
    @classmethod
    def normalize_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url = url.strip()
        if "://" not in url:
            url = f"{'http' if is_loopback(f'//{url}') else 'https'}://{url}"
        parts = urlsplit(url)
        if parts.username is not None or re.search("consumer_(key|secret)=", parts.query):
            raise ValueError(messages.CREDENTIALS_IN_URL())
        if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", parts.hostname or ""):
            raise ValueError(messages.INVALID_URL(url=url))
        if parts.port == 0:  # reading the port also rejects a non-numeric one
            raise ValueError(messages.INVALID_PORT(url=url))
        return url

    @field_validator("key_env", "signature_env", "signature_input_env", "client_secret_env", "access_token_env")
    @classmethod
    def validate_key_env(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"(?!c[ks]_|shp[a-z]{2}_|[0-9a-f]{32}$)[A-Za-z_]\w*", name):
            raise ValueError(messages.KEY_INSTEAD_OF_NAME())
        return name

    @field_validator("encoding")
    @classmethod
    def validate_encoding(cls, encoding: str | None) -> str | None:
        try:
            b"\0".decode(encoding or "utf-8", "ignore")
        except LookupError:
            raise ValueError(messages.INVALID_ENCODING(encoding=encoding)) from None
        return encoding

    @model_validator(mode="after")
    def validate_source_type(self) -> Self:
        if (self.url is None) == (self.files is None):
            raise ValueError(messages.URL_OR_FILES())
        overridden = self.model_dump(exclude_defaults=True, exclude={"statuses"}).keys()
        if unsupported := overridden & FILE_SETTINGS if self.url else overridden - FILE_SETTINGS:
            raise ValueError((messages.FILE_SETTING if self.url else messages.URL_SETTING)(name=min(unsupported)))
        if (self.signature_env is None) != (self.signature_input_env is None):
            raise ValueError(messages.INCOMPLETE_SIGNATURE())
        has_credential = self.key_env or self.signature_env
        if self.url and has_credential and not is_confidential(self.url):
            raise ValueError(messages.HTTPS_REQUIRED())
        return self

    @model_validator(mode="after")
    def validate_shopify_admin(self) -> Self:
        if not self.is_shopify_admin:
            return self
        if bool(self.client_id) == bool(self.access_token_env) or (self.client_id and not self.client_secret_env):
            raise ValueError(messages.SHOPIFY_CREDENTIALS())
        if unsupported := self.model_dump(exclude_defaults=True).keys() - SHOPIFY_ADMIN_SETTINGS:
            raise ValueError(messages.NOT_A_SHOPIFY_SETTING(name=min(unsupported)))
        if not SHOPIFY_ORIGIN_PATTERN.fullmatch(self.origin) and not is_loopback(self.origin):
            raise ValueError(messages.SHOPIFY_ORIGIN_REQUIRED())
        return self


def is_confidential(url: str) -> bool:
    """Return whether a credential may be sent to `url`."""
    return urlsplit(url).scheme == "https" or is_loopback(url)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
