"""What the WordPress plugin shows to the owner."""

from shoprec.messages.message import MessageTemplate

OTHER_STORE_CONNECTED = MessageTemplate(
    "wordpress.other_store_connected",
    "This shoprec is connected to {url}. Disconnect that store, or remove its source in shoprec, and connect again.",
)
FILE_RETAINED = MessageTemplate("wordpress.file_retained", "{path} was not changed, and may still hold the shopper.")
SHARED_DATA_RETAINED = MessageTemplate(
    "wordpress.shared_data_retained", "Rows whose address or customer id another shopper also uses were kept."
)
