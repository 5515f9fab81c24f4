"""Why `forget` erased nothing, or is incomplete."""

from shoprec.messages.message import MessageTemplate

GUEST_ID_SHARED = MessageTemplate(
    "erasure.guest_id_shared", "Nothing was erased: several guests have the customer id {user_id}. Give an address."
)
ADDRESS_SHARED = MessageTemplate(
    "erasure.address_shared",
    "Nothing was erased: more than one customer id has used this address, and the shop holds {user_ids}. Repeat the "
    "command with each id that is this person's. The address is erased with the last one.",
)
READER_ACTIVE = MessageTemplate(
    "erasure.reader_active",
    "The shopper was deleted from every table, but another program has a read transaction open on {path}, so the "
    "deleted data remains in the write-ahead log. Close that program and repeat this command.",
)
