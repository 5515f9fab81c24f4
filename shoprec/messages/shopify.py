"""Errors and warnings of the Shopify Admin API source."""

from shoprec.messages.message import MessageTemplate

# Connection
MISSING_SECRET = MessageTemplate(
    "shopify.missing_secret",
    "The secret {name} is not set. Run `shoprec shopify connect`, or set that environment variable.",
)
MALFORMED_SECRET = MessageTemplate(
    "shopify.malformed_secret",
    "The secret {name} contains a space or a non-ASCII character. Copy it from Shopify again.",
)
CLIENT_REJECTED = MessageTemplate(
    "shopify.client_rejected",
    "Shopify rejected the client ID or secret ({reason}). Copy both from the app's settings in the Dev Dashboard, and"
    " check that the app is installed on {url}.",
)
OTHER_ORGANIZATION = MessageTemplate(
    "shopify.other_organization",
    "The app and {url} belong to different organizations. Open the Dev Dashboard from that store's admin, and create "
    "the app there.",
)
TOKEN_REJECTED = MessageTemplate(
    "shopify.token_rejected",
    "{url} rejected the access token. Check that the app is installed, then run `shoprec shopify connect` again.",
)
STORE_UNAVAILABLE = MessageTemplate(
    "shopify.store_unavailable",
    "{url} returned HTTP {status}. Check the address under Settings > Domains, and that the store is not frozen or "
    "locked.",
)
REQUEST_FAILED = MessageTemplate("shopify.request_failed", "The request to {url} failed ({reason}). Try again later.")
DEADLINE_EXCEEDED = MessageTemplate(
    "shopify.deadline_exceeded", "Shopify did not finish within {minutes:g} minutes. Raise max_minutes for this source."
)
QUERY_FAILED = MessageTemplate("shopify.query_failed", "Shopify rejected the request: {reason}")
VERSION_RETIRED = MessageTemplate(
    "shopify.version_retired",
    "Shopify has retired API version {version}, and responded with {served_version}. Upgrade shoprec.",
)
RETIRED_QUERY_FAILED = MessageTemplate(
    "shopify.retired_query_failed",
    "Shopify has retired API version {version}, and {served_version} rejected the request ({reason}). Upgrade shoprec.",
)
STORE_INVALID = MessageTemplate(
    "shopify.store_invalid", "Give the store's address as NAME.myshopify.com. It is listed under Settings > Domains."
)
CREDENTIALS_INCOMPLETE = MessageTemplate(
    "shopify.credentials_incomplete", "Give either a client ID with its secret, or an access token."
)
PUBLIC_URL_MISSING = MessageTemplate(
    "shopify.public_url_missing", "Set serve.public_url to the https address at which visitors reach shoprec."
)

# Access
ACCESS_DENIED = MessageTemplate(
    "shopify.access_denied",
    "Shopify denied access ({reason}). Add that scope to the app, release the new version, and approve it in the "
    "store's admin.",
)
MISSING_SCOPE = MessageTemplate(
    "shopify.missing_scope",
    "The app lacks the scope {scope}. Add it to the app, release the new version, and approve it in the store's admin.",
)
PROTECTED_DATA_DENIED = MessageTemplate(
    "shopify.protected_data_denied",
    "The app has no access to protected customer data, which includes orders. Enable it in the Dev Dashboard, under "
    "the app's Settings > Access requests.",
)
EMAIL_DENIED = MessageTemplate(
    "shopify.email_denied",
    "Orders are read without e-mail addresses, so a shopper's orders from a CSV export are not joined to the new "
    "ones. Enable the email field in the Dev Dashboard, under the app's Settings > Access requests.",
)
CUSTOMER_DENIED = MessageTemplate(
    "shopify.customer_denied",
    "Orders are read without customer ids, so personal lists cannot be requested by id. Add the scope read_customers "
    "to the app.",
)

# Sync
PRODUCTS_FAILED = MessageTemplate("shopify.products_failed", "Products could not be read. {error}")
ORDERS_FAILED = MessageTemplate("shopify.orders_failed", "Orders could not be read. {error}")
BULK_FAILED = MessageTemplate(
    "shopify.bulk_failed", "Shopify's bulk operation ended with {reason}. The next sync tries again."
)
DOWNLOAD_FAILED = MessageTemplate(
    "shopify.download_failed",
    "The result of Shopify's bulk operation could not be downloaded completely. The next sync tries again.",
)
BULK_WAITING = MessageTemplate(
    "shopify.bulk_waiting", "Waiting for Shopify's bulk operation, which has read {object_count:,} objects"
)
TEST_ORDERS = MessageTemplate("shopify.test_orders", "test orders")
NO_PRODUCTS = MessageTemplate("shopify.no_products", "The store has no products, so the stored catalog is unchanged.")
ORDER_WINDOW = MessageTemplate(
    "shopify.order_window",
    "Shopify returns only the last 60 days of orders without the scope read_all_orders. For earlier ones, export "
    "Orders as CSV and use `shoprec import`. An order that is in both counts once.",
)
ORDER_GAP = MessageTemplate(
    "shopify.order_gap",
    "Orders were last read on {day}, and Shopify returns only the last 60 days. Export the orders since then as CSV, "
    "and use `shoprec import`.",
)
WEBHOOKS_FAILED = MessageTemplate(
    "shopify.webhooks_failed", "Webhooks could not be registered, so changes arrive with each sync only. {error}"
)
WEBHOOKS_NEED_SECRET = MessageTemplate(
    "shopify.webhooks_need_secret",
    "Verifying them needs the app's API secret key. Run `shoprec shopify connect` again and enter it, or set "
    "client_secret_env.",
)
WEBHOOKS_NEED_HTTPS = MessageTemplate(
    "shopify.webhooks_need_https", "Shopify delivers them only to an https address. Change serve.public_url."
)
