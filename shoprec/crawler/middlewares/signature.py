"""The Web Bot Auth headers that Shopify issues to a merchant for crawling their own store."""

import os
import re
import time
from typing import cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from shoprec.crawler.extensions import CrawlReport
from shoprec.crawler.utils import Component, get_origin
from shoprec.messages import crawls as messages
from shoprec.messages import get_error_message

SIGNATURE_AGENT = '"https://shopify.com"'  # the quotes are part of the value


class SignatureMiddleware(Component):
    """Sign requests to the exact origin of `SOURCE_URL`. An unusable signature is reported, and is not sent."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        variables = self.settings.getdict("SIGNATURE_VARIABLES")
        if not all(variables.values()):
            raise NotConfigured
        try:
            self.headers = read_signature_headers(variables)
        except ValueError as error:
            cast(CrawlReport, crawler.get_extension(CrawlReport)).add_failure(
                messages.UNSIGNED(error=get_error_message(error))
            )
            raise NotConfigured from None
        self.origin = get_origin(self.settings["SOURCE_URL"]).lower()

    def process_request(self, request: Request) -> None:
        for name in self.headers:  # a redirect copies the headers of the previous hop
            request.headers.pop(name, None)
        if get_origin(request.url).lower() == self.origin:
            request.headers.update(self.headers)


def read_signature_headers(variables: dict[str, str]) -> dict[str, str]:
    """Read each header from its environment variable in `variables`. An error message never includes a value."""
    headers = {name: os.environ.get(variable, "").strip() for name, variable in variables.items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[ -~]+", value):
            raise ValueError(messages.INVALID_SIGNATURE(variable=variables[name], header=name))
    if (match := re.search(r";\s*expires=(\d{1,15})", headers["Signature-Input"])) and int(match[1]) < time.time():
        raise ValueError(messages.EXPIRED_SIGNATURE(variable=variables["Signature"]))
    return headers | {"Signature-Agent": SIGNATURE_AGENT}
