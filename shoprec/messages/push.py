"""The results and errors of a push."""

from shoprec.messages.message import MessageTemplate

# Results
UP_TO_DATE = MessageTemplate("push.up_to_date", "The lists at {url} need no change.")
UPDATED = MessageTemplate(
    "push.updated",
    "Updated {count:,} product at {url}. Entries added: {added_count:,}; removed: {removed_count:,}.",
    "Updated {count:,} products at {url}. Entries added: {added_count:,}; removed: {removed_count:,}.",
)
WOULD_UPDATE = MessageTemplate(
    "push.would_update",
    "Would update {count:,} product at {url}. Entries to add: {added_count:,}; to remove: {removed_count:,}.",
    "Would update {count:,} products at {url}. Entries to add: {added_count:,}; to remove: {removed_count:,}.",
)
REMOVALS_KEPT = MessageTemplate(
    "push.removals_kept",
    "{count:,} list leaves out entries that were removed in the store. `shoprec push --reset` allows them again.",
    "{count:,} lists leave out entries that were removed in the store. `shoprec push --reset` allows them again.",
)
STILL_ENABLED = MessageTemplate(
    "push.still_enabled", "The next run pushes again, unless you set `after_run = false` under [push]."
)

# Failures
FAILED = MessageTemplate("push.failed", "The push to the store failed. {error}")
HIDDEN_BUT_NOT_PUSHED = MessageTemplate(
    "push.hidden_but_not_pushed",
    "The product is hidden, but stays in the store's lists until `shoprec push` succeeds. {error}",
)
INCOMPLETE = MessageTemplate(
    "push.incomplete",
    "{error} {count:,} product was updated, and the next push continues from there.",
    "{error} {count:,} products were updated, and the next push continues from there.",
)
NO_STORE = MessageTemplate(
    "push.no_store",
    "No store is connected. Add a source with a WooCommerce key (`key_env`) or with Shopify Admin credentials to"
    " shoprec.toml.",
)
STORE_AMBIGUOUS = MessageTemplate(
    "push.store_ambiguous", "Set `url` under [push] to one of the connected stores: {names:, }."
)
NO_MATCHING_PRODUCT = MessageTemplate(
    "push.no_matching_product",
    "No product at {url} matches one of this shop's by id and handle or SKU. Use `shoprec run` to read the store's"
    " catalog.",
)
DEADLINE_EXCEEDED = MessageTemplate(
    "push.deadline_exceeded", "The push stopped after the source's max_minutes ({minutes:g})."
)
JOURNAL_INVALID = MessageTemplate(
    "push.journal_invalid", "{path} is not a valid push journal. Delete it, and push again."
)
PRODUCTS_REJECTED = MessageTemplate(
    "push.products_rejected",
    "The store rejected the update of {count:,} product, id {product_id}: {error}. Check that product in the store.",
    "The store rejected the updates of {count:,} products, such as id {product_id}: {error}. Check that product in"
    " the store.",
)

# WooCommerce
NOT_SAVED = MessageTemplate("push.not_saved", "it saved other values than were sent, probably because of a plugin")
KEY_MISSING = MessageTemplate(
    "push.key_missing", "Set {key_env} to the WooCommerce key, as CONSUMER_KEY:CONSUMER_SECRET."
)
KEY_REJECTED = MessageTemplate(
    "push.key_rejected",
    "WooCommerce did not accept the key in {key_env}. Check that it is a current key with Read/Write permissions,"
    " and that the web server passes the Authorization header to PHP.",
)
KEY_READ_ONLY = MessageTemplate(
    "push.key_read_only",
    "The WooCommerce key in {key_env} is read-only. If the shoprec plugin created it, let shoprec write upsells and"
    " cross-sells under WooCommerce → shoprec, and connect again. Otherwise, give it Read/Write permissions under"
    " WooCommerce → Settings → Advanced → REST API.",
)
USER_FORBIDDEN = MessageTemplate(
    "push.user_forbidden",
    "The user who owns the key in {key_env} may not edit products. Create the key as a shop manager.",
)
HTTPS_REQUIRED = MessageTemplate(
    "push.https_required", "A key is only sent over https. Enable https at {url}, and change the source's url."
)
API_NOT_FOUND = MessageTemplate(
    "push.api_not_found",
    "WooCommerce's REST API was not found at {url}. Check that the source's url is the store's current address, and"
    " that no plugin disables the API.",
)
NO_RESPONSE = MessageTemplate(
    "push.no_response", "The request to {url} failed: {error}. Check that the store is reachable."
)
HTTP_ERROR = MessageTemplate(
    "push.http_error",
    "{url} answered with HTTP status {status}. If that persists, check the store's error log and firewall.",
)
RESPONSE_INVALID = MessageTemplate(
    "push.response_invalid",
    "{url} did not answer with the requested products. Check for a plugin, cache or PHP warning that alters the"
    " REST API's responses.",
)
