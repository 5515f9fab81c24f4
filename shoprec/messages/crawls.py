"""Errors and notes of a crawl."""

from shoprec.messages.message import MessageTemplate

# Why a page could not be read
UNKNOWN_HOST = MessageTemplate("crawls.unknown_host", "no such host was found")
CONNECTION_REFUSED = MessageTemplate("crawls.connection_refused", "the connection was refused")
TIMEOUT = MessageTemplate("crawls.timeout", "it did not answer within timeout_seconds")
CONNECTION_DROPPED = MessageTemplate("crawls.connection_dropped", "the connection was dropped")
DECOMPRESSION_FAILED = MessageTemplate("crawls.decompression_failed", "its response could not be decompressed")
CONNECTION_FAILED = MessageTemplate("crawls.connection_failed", "the connection failed")
INCOMPLETE = MessageTemplate(
    "crawls.incomplete", "The crawl was cut short: {pages} ({reason}). Check the shop, then crawl again."
)
PAGE_TOO_LARGE = MessageTemplate("crawls.page_too_large", "it is larger than {megabytes} MB")
UNREAD_PAGES = MessageTemplate("crawls.unread_pages", "{url} could not be read, nor could {count:,} more")
UNREAD_PAGE = MessageTemplate("crawls.unread_page", "{url} could not be read")
BLOCKED = MessageTemplate(
    "crawls.blocked",
    "The crawl was blocked: {pages} ({reason}). Have the shop allow shoprec (on Shopify, set signature_env), "
    "raise delay_seconds, or import exports instead.",
)
PARSER_FAILED = MessageTemplate("crawls.parser_failed", "shoprec failed on it with {error_type}")
INVALID_CERTIFICATE = MessageTemplate("crawls.invalid_certificate", "its TLS certificate could not be verified")

# Responses, and the reasons for skipping a page
HTTP_STATUS = MessageTemplate("crawls.http_status", "it answered {status}")
GONE = MessageTemplate("crawls.gone", "gone")
CLOSED_WITH_STATUS = MessageTemplate("crawls.closed_with_status", "closed with status {status}")
OFF_SITE = MessageTemplate("crawls.off_site", "on another site")
KEY_ORIGIN_MISMATCH = MessageTemplate(
    "crawls.key_origin_mismatch", "the key is for {url} alone; make {origin} the source's url"
)
REDIRECT_LOOP = MessageTemplate("crawls.redirect_loop", "it redirects without end")
ROBOTS_UNREADABLE = MessageTemplate(
    "crawls.robots_unreadable",
    "{origin} was not crawled: its robots.txt could not be read ({reason}). Check the address, or crawl again later.",
)
DISALLOWED = MessageTemplate("crawls.disallowed", "closed by robots.txt")
INVALID_SITEMAP = MessageTemplate("crawls.invalid_sitemap", "it is not a valid sitemap")
SKIPPED_PAGES = MessageTemplate("crawls.skipped_pages", "pages {reason}")
SKIPPED_REVIEW_PAGES = MessageTemplate("crawls.skipped_review_pages", "pages of reviews {reason}")
EMPTIED_PAGES = MessageTemplate(
    "crawls.emptied_pages",
    "{count:,} pages no longer show a product, such as {url}. If the shop's design has changed, check one with "
    "`shoprec crawl --try URL`.",
)
DISCARDED_LINKS = MessageTemplate("crawls.discarded_links", "links of kinds that led to no new product")
LOGIN_REQUIRED = MessageTemplate("crawls.login_required", "behind a login")
UNCHANGED_PAGES = MessageTemplate("crawls.unchanged_pages", "pages unchanged")
CHALLENGE = MessageTemplate("crawls.challenge", "it asks for proof of being human")
PAGE_STATE = MessageTemplate("crawls.page_state", "it is {reason}")
UNREADABLE_PAGES = MessageTemplate("crawls.unreadable_pages", "pages that could not be read")
INTERNAL_ERROR = MessageTemplate(
    "crawls.internal_error", "The crawl was cut short by an error in shoprec ({detail}). Please report it."
)

# Limits and failures of a whole crawl
PAGE_LIMIT = MessageTemplate(
    "crawls.page_limit", "The crawl was cut short at {count:,} pages. Raise max_pages for this source."
)
DELAY_TOO_LONG = MessageTemplate(
    "crawls.delay_too_long",
    "The crawl was cut short by a delay of {seconds:,.0f} seconds a page. Import exports instead.",
)
WAIT_TOO_LONG = MessageTemplate(
    "crawls.wait_too_long",
    "The crawl was blocked: the shop asked for a wait of {seconds:,.0f} seconds. Try again later.",
)
PASSWORD_PROTECTED = MessageTemplate(
    "crawls.password_protected",
    "The crawl could not begin: {url} is password-protected, and shoprec does not log in. Remove the password (in"
    " Shopify, under Online Store > Preferences), or import a product export.",
)
API_GONE = MessageTemplate("crawls.api_gone", "The {format_name} no longer answers. The next crawl will do without it.")
START_PAGE_SKIPPED = MessageTemplate(
    "crawls.start_page_skipped", "The crawl could not begin: {url} is {reason}. Check the address, or import exports."
)
CHECK_SELECTORS = MessageTemplate("crawls.check_selectors", "Check the selectors")
ADD_SELECTORS = MessageTemplate("crawls.add_selectors", "If its pages have no markup, give it selectors")
NO_PRODUCTS = MessageTemplate(
    "crawls.no_products",
    "No product was found at {url}. {advice} in shoprec.toml, and try them on a product's page with `shoprec "
    "crawl --try URL`.",
)
SPOOL_FAILED = MessageTemplate(
    "crawls.spool_failed", "The crawl of {url} failed ({detail}). Check the free disk space."
)
EXIT_STATUS = MessageTemplate("crawls.exit_status", "exit status {status}")
TIME_LIMIT = MessageTemplate(
    "crawls.time_limit", "The crawl was cut short after {minutes:g} minutes. Raise max_minutes for this source."
)
PROCESS_ENDED = MessageTemplate(
    "crawls.process_ended", "The crawl was cut short when its process ended ({cause}). Crawl again."
)

# Shopify
NOT_A_PRODUCT_LIST = MessageTemplate("crawls.not_a_product_list", "it is not a list of products")
REPEATED_PAGE = MessageTemplate("crawls.repeated_page", "it repeats an earlier page")
SHOPIFY_LIMIT = MessageTemplate(
    "crawls.shopify_limit", "The crawl was cut short at Shopify's limit of {count:,} products. Import a product export."
)
EXPIRED_SIGNATURE = MessageTemplate("crawls.expired_signature", "the signature in {variable} has expired")
INVALID_SIGNATURE = MessageTemplate(
    "crawls.invalid_signature", "the environment variable {variable} must hold the {header} header, on one line"
)
UNSIGNED = MessageTemplate(
    "crawls.unsigned",
    "The crawl was not signed: {error}. Copy a current signature from Shopify's Online Store > Preferences > "
    "Crawler access.",
)

# WooCommerce
NOT_A_RECORD_LIST = MessageTemplate("crawls.not_a_record_list", "it is not a JSON array of objects with ids")
EMPTY_OR_REPEATED_PAGE = MessageTemplate("crawls.empty_or_repeated_page", "it is empty or repeats an earlier page")
CATEGORIES_UNREADABLE = MessageTemplate(
    "crawls.categories_unreadable", "Categories were not updated: {url} could not be read ({reason})."
)
CATALOG_CHANGED = MessageTemplate(
    "crawls.catalog_changed", "The catalog changed during the crawl, so it may be incomplete. Crawl again."
)
RETRY_ADVICE = MessageTemplate("crawls.retry_advice", "The next crawl tries again.")
REQUEST_FAILED = MessageTemplate("crawls.request_failed", "{url}: {reason}. {advice}")
KEY_MISSING = MessageTemplate(
    "crawls.key_missing", "Set {key_name} to the WooCommerce key, as CONSUMER_KEY:CONSUMER_SECRET."
)
ORDERS_UNREADABLE = MessageTemplate("crawls.orders_unreadable", "Orders could not be read. {error}")
CHECK_KEY = MessageTemplate(
    "crawls.check_key", "Check that {key_name} holds a current key and secret with read permission"
)
KEY_NOT_RECEIVED = MessageTemplate(
    "crawls.key_not_received", "WooCommerce did not receive the key in {key_name}. To fix that, {names:, or }."
)
KEY_REJECTED = MessageTemplate("crawls.key_rejected", "WooCommerce rejected the key ({reason}). {advice}.")
API_BLOCKED = MessageTemplate("crawls.api_blocked", "{advice}, and that no firewall or plugin blocks the REST API.")
KEY_NOT_PERMITTED = MessageTemplate(
    "crawls.key_not_permitted",
    "The user who owns the key in {key_name} may not view orders. Create the key as a shop manager.",
)
PASS_HEADER = MessageTemplate("crawls.pass_header", "have the web server pass the Authorization header to PHP")
CHANGE_PERMALINKS = MessageTemplate("crawls.change_permalinks", "replace plain permalinks under Settings → Permalinks")
USE_HTTPS = MessageTemplate("crawls.use_https", "use https instead of plain HTTP")
