"""The outcome of each of the dashboard's forms."""

from shoprec.messages.message import MessageTemplate

# Results
HIDDEN = MessageTemplate("actions.hidden", "{item_id} is hidden from every list. The next run refills them.")
UNHIDDEN = MessageTemplate("actions.unhidden", "{item_id} can be shown from the next run on.")
KEPT = MessageTemplate(
    "actions.kept", "From the next run on, {item_id} is never withheld for its reviews, or taken for a fee."
)
UNKEPT = MessageTemplate("actions.unkept", "From the next run on, the reviews decide whether {item_id} is withheld.")
PINNED = MessageTemplate("actions.pinned", "From the next run on, {item_id} leads the lists that may show it.")
UNPINNED = MessageTemplate("actions.unpinned", "From the next run on, {item_id} is ranked like any other product.")
SAVED = MessageTemplate("actions.saved", "Saved. The change is in effect now.")
SAVED_FOR_NEXT_RUN = MessageTemplate("actions.saved_for_next_run", "Saved. The change takes effect at the next run.")
UNCHANGED = MessageTemplate("actions.unchanged", "Nothing was changed.")
SOURCE_REMOVED = MessageTemplate(
    "actions.source_removed", "Runs no longer read {source}. What was imported from it stays."
)
PREVIEW_UPDATED = MessageTemplate(
    "actions.preview_updated", "The preview now shows your choices. Nothing is imported until you press Import."
)
UPLOAD_DISCARDED = MessageTemplate("actions.upload_discarded", "The uploaded files were deleted.")
STORE_CONNECTED = MessageTemplate("actions.store_connected", "{name} is connected, and a run has started.")
PUSH_STARTED = MessageTemplate(
    "actions.push_started", "The store's own lists are being updated. Data shows the progress."
)

# Errors
FILE_ERROR = MessageTemplate("actions.file_error", "Cannot use {path}: {cause}. Fix that, and try again.")
FORM_UNREADABLE = MessageTemplate(
    "actions.form_unreadable", "The form could not be read. Send it again, with at most {limit:,} files."
)
NO_FILE = MessageTemplate("actions.no_file", "Choose at least one file.")
UPLOAD_TOO_LARGE = MessageTemplate(
    "actions.upload_too_large",
    "An upload can hold at most {limit:,} MB. Send fewer files, compress them, or raise the limit under Settings.",
)
UPLOAD_EXPIRED = MessageTemplate("actions.upload_expired", "The uploaded files are no longer kept. Upload them again.")
ORIGINS_NOT_ADDED = MessageTemplate(
    "actions.origins_not_added",
    "Saved, but Shopify did not report the store's address. Add it to the sites that may show lists. {error}",
)
NOT_CONFIRMED = MessageTemplate("actions.not_confirmed", "Nothing was erased. Name the shopper, and tick the box.")
INVALID_CHOICE = MessageTemplate("actions.invalid_choice", "Choose one of the listed values.")
INVALID_SITE = MessageTemplate(
    "actions.invalid_site", "Enter a web address such as https://shop.example, with no password or key."
)
INVALID_SCHEDULE = MessageTemplate(
    "actions.invalid_schedule",
    "Enter a time of day, or a cron expression with minute, hour, day, month and weekday, such as `30 2 * * 1`.",
)
INVALID_NOTIFY_URL = MessageTemplate(
    "actions.invalid_notify_url", "The notification address must start with https:// or http://."
)
INVALID_HOLDOUT = MessageTemplate("actions.invalid_holdout", "The holdout must be a percentage from 0 to under 100.")
INVALID_PUBLIC_URL = MessageTemplate(
    "actions.invalid_public_url", "Enter a public address such as https://recs.shop.example, with no query or password."
)
INVALID_ORIGINS = MessageTemplate(
    "actions.invalid_origins", "Enter each site as https://shop.example, with no path and no *."
)
INVALID_PROXIES = MessageTemplate(
    "actions.invalid_proxies", "Enter each proxy as an address or a network, such as 127.0.0.1 or 10.0.0.0/8."
)
INVALID_UPLOAD_LIMIT = MessageTemplate(
    "actions.invalid_upload_limit", "The upload limit must be a whole number of MB, from 1."
)
