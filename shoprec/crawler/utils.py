"""Helpers for URLs, responses and Scrapy components."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn, Self
from urllib.parse import unquote, urlsplit

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro

from shoprec.messages import Message
from shoprec.messages.serialization import to_json_value


class Component:
    """Base class of the middlewares, pipelines and extensions that need the crawler."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.settings, self.stats = crawler, crawler.settings, crawler.stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def abort_crawl(self, message: str) -> NoReturn:
        """Close the spider. Unlike `CloseSpider` alone, this also drops the requests queued in the downloader."""
        deferred_from_coro(self.crawler.engine.close_spider_async(reason=message, mode="fast"))
        raise CloseSpider(message)


def send_message(kind: str, *arguments: object) -> None:
    """Write one JSON line to the parent process, where `process.run_job` reads it."""
    values = (to_json_value(argument) if isinstance(argument, Message) else argument for argument in arguments)
    print(json.dumps([kind, *values]), flush=True)


@lru_cache(maxsize=4096)
def get_site(url: str) -> tuple[str, int | None] | None:
    """Return the host without `www.` and the non-default port, or None unless `url` is a plain HTTP(S) URL."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.username is None:
            port = None if parts.port == {"http": 80, "https": 443}[parts.scheme] else parts.port
            return parts.hostname.encode("idna").decode().removeprefix("www."), port
    return None


def get_origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


@lru_cache(maxsize=4096)
def get_url_key(url: str) -> str:
    """Return the unescaped path and the query, which identify a page within a site."""
    parts = urlsplit(url)
    return unquote(parts.path or "/", errors="backslashreplace") + (f"?{parts.query}" if parts.query else "")


def get_header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode(errors="replace").strip()


def parse_json(response: Response) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(response.body)
    return None
