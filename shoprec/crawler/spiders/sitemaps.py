"""Sitemaps. Scrapy's parser is not used: it accepts truncated XML, which would delist the missing products."""

import zlib
from codecs import BOM_UTF8
from collections import deque
from gzip import GzipFile
from io import BytesIO
from typing import NamedTuple
from urllib.parse import urljoin

from lxml import etree
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from shoprec.crawler.exceptions import FetchError, translate_failure
from shoprec.crawler.extraction.page import extract_alternates, resolve_url
from shoprec.crawler.items import PageItem
from shoprec.crawler.settings import MAX_LISTING_BYTES
from shoprec.crawler.spiders.base import BaseSpider, Output, Stages
from shoprec.crawler.state import CrawlJob
from shoprec.crawler.utils import get_site, get_url_key
from shoprec.messages import crawls as messages
from shoprec.parsing.html import Element

URL_PATHS = {  # by root element
    "urlset": "*/{*}loc",
    "sitemapindex": "*/{*}loc",
    "rss": "{*}channel/{*}item/{*}link",
    "feed": "{*}entry/{*}link",
}


class Sitemap(NamedTuple):
    kind: str  # a key of `URL_PATHS`
    urls: list[str]
    alternates: dict[str, dict[str, str]]  # URL key -> language -> URL


class SitemapUrlSpider(BaseSpider):
    """Collect `page_urls` from the sitemaps that robots.txt declares, or else from /sitemap.xml."""

    name = "sitemaps"
    has_unread_sitemap = False
    has_url_set = False  # an RSS or Atom feed lists only recent pages

    def __init__(self, job: CrawlJob, shop_url: str, robots_links: list[str]) -> None:
        super().__init__(job)
        self.site = get_site(shop_url)
        self.declared_urls = [url for link in robots_links if (url := resolve_url(shop_url, link))]
        self.queue = deque(self.declared_urls or [urljoin(shop_url, "/sitemap.xml")])
        self.seen_urls = set(self.queue)
        self.page_urls: list[str] = []
        self.alternates: dict[str, dict[str, str]] = {}

    @property
    def is_complete(self) -> bool:
        return self.has_url_set and not self.has_unread_sitemap

    def generate_stages(self) -> Stages:
        while self.queue:  # one at a time, so that the order of `page_urls` is deterministic
            if get_site(url := self.queue.popleft()) == self.site:
                meta = {"download_maxsize": MAX_LISTING_BYTES}
                yield [Request(url, self.parse, errback=self.handle_error, meta=meta)]
            else:  # offsite, or so malformed that `Request` would raise
                self.has_unread_sitemap = True

    def parse(self, response: Response) -> Output:
        kind, urls, alternates = parse_sitemap(response)
        if kind == "sitemapindex":
            self.queue += sorted((url for url in urls if url not in self.seen_urls), key=lambda u: "product" not in u)
            self.seen_urls.update(urls)
        elif page_urls := [url for url in urls if get_site(url) == self.site]:
            self.page_urls += page_urls
            self.alternates |= alternates
            self.has_url_set |= kind == "urlset"
            yield PageItem(cursors={"sitemap": "seen"})

    def handle_error(self, failure: Failure) -> None:
        error, self.has_unread_sitemap = translate_failure(failure), True
        is_declared = self.declared_urls or len(self.seen_urls) > 1  # a guessed URL can fail with any status
        if isinstance(error, FetchError) and (is_declared or error.status in (429, 503)):
            self.report.add_error(error)


def parse_sitemap(response: Response) -> Sitemap:
    """Parse any format of the sitemaps.org protocol, optionally compressed with gzip."""
    try:
        body = response.body
        if body.startswith(b"\x1f\x8b"):
            body = GzipFile(fileobj=BytesIO(body)).read(MAX_LISTING_BYTES)
        body = body.removeprefix(BOM_UTF8).strip()
        if body.startswith(b"http"):
            return _parse_text_sitemap(body.decode())
        return _parse_xml_sitemap(etree.fromstring(body, etree.XMLParser(resolve_entities=False)), response.url)
    except (etree.XMLSyntaxError, ValueError, OSError, EOFError, zlib.error):
        raise FetchError(messages.INVALID_SITEMAP(), response.url) from None


def _parse_text_sitemap(text: str) -> Sitemap:
    urls = [resolve_url("", line) for line in text.splitlines() if line.strip()]
    if not all(urls):
        raise ValueError("a line is not an absolute URL")
    return Sitemap("urlset", list(dict.fromkeys(filter(None, urls))), {})


def _parse_xml_sitemap(root: Element, base_url: str) -> Sitemap:
    root_name = etree.QName(root).localname
    if root_name not in URL_PATHS:
        raise ValueError(f"unknown root element {root_name}")
    links = (
        element.get("href", element.text)
        for element in root.iterfind(URL_PATHS[root_name])
        if element.get("rel", "alternate") == "alternate"  # Atom also links to enclosures and comments
    )
    urls = list(dict.fromkeys(filter(None, (resolve_url(base_url, link) for link in links))))
    alternates = {
        get_url_key(url): extract_alternates(entry, base_url)
        for entry in root.iterfind("{*}url/{*}link/..")
        if (url := resolve_url(base_url, entry.findtext("{*}loc")))
    }
    return Sitemap(root_name, urls, alternates)
