"""Why webhook deliveries fail, for `shoprec status` and the dashboard."""

from shoprec.messages.message import MessageTemplate

DELIVERY_FAILED = MessageTemplate(
    "webhooks.delivery_failed",
    "{count:,} {platform} webhook delivery ({topic}) failed. {reason}",
    "{count:,} {platform} webhook deliveries ({topic}) failed. {reason}",
)
WOOCOMMERCE_SIGNATURE_WRONG = MessageTemplate(
    "webhooks.woocommerce_signature_wrong",
    "The signature is wrong. Set the webhook's secret to the output of `shoprec token --webhook`, and its status to "
    "Active.",
)
SHOPIFY_SIGNATURE_WRONG = MessageTemplate(
    "webhooks.shopify_signature_wrong",
    "The signature is wrong. Check the source's client secret, or set SHOPREC_SHOPIFY_WEBHOOK_SECRET to the key under "
    "Settings > Notifications > Webhooks.",
)
PAYLOAD_MALFORMED = MessageTemplate(
    "webhooks.payload_malformed",
    "The body is not the JSON of a product or an order. Choose the JSON format, and the latest API version.",
)
PAYLOAD_IS_ERROR = MessageTemplate(
    "webhooks.payload_is_error",
    "The store sent the error {code} instead of the data. Create the webhook again as an administrator.",
)
STATUS_UNKNOWN = MessageTemplate(
    "webhooks.status_unknown",
    "The order status {status} is unknown. Map it to placed, cancelled or refunded under statuses in the source.",
)
QUEUE_FULL = MessageTemplate("webhooks.queue_full", "Too many deliveries are waiting. Load them with `shoprec run`.")
UPDATE_FAILED = MessageTemplate(
    "webhooks.update_failed", "Product changes from webhooks are queued, but could not be applied. {error}"
)
DELIVERIES_MISSING = MessageTemplate(
    "webhooks.deliveries_missing",
    "{platform} has delivered no order webhook since {day}, although the shop has later orders. Check that the "
    "webhooks still exist and are active.",
)
