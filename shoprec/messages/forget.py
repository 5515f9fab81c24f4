"""The report of `forget`."""

from shoprec.messages.message import MessageTemplate

ERASED = MessageTemplate("forget.erased", "The shopper is erased.")
UNKNOWN = MessageTemplate("forget.unknown", "The database held nothing on that shopper.")
ADDRESS_ERASED = MessageTemplate(
    "forget.address_erased",
    "The address is erased. The rows of customer id {names:, } are kept, because that id has other addresses too. If "
    "it is this person's alone, repeat the command with it.",
)
EXCLUDED = MessageTemplate("forget.excluded", "Later imports and restored backups will leave them out.")
SHARED_ADDRESS_KEPT = MessageTemplate(
    "forget.shared_address_kept",
    "An address that another customer id also uses is kept, with the rows that have only that address.",
)
FILE_CHANGED = MessageTemplate("forget.file_changed", "Rewrote or deleted {path}.")
FILE_KEPT = MessageTemplate("forget.file_kept", "Not changed, and may still hold the shopper: {path}")
OTHER_COPIES = MessageTemplate(
    "forget.other_copies", "Backups and manual exports outside the shop's directory were not changed."
)
