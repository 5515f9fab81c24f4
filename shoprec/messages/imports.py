"""Errors and notes of a file import."""

from shoprec.messages.message import MessageTemplate

# Files
NO_TEXT_COLUMN = MessageTemplate(
    "imports.no_text_column", "it has no column named text. Add a header row with that name."
)
NO_ADDRESSES = MessageTemplate(
    "imports.no_addresses", "it contains no e-mail addresses. Provide an order export with an email column."
)
NO_PRODUCT_ON_PAGE = MessageTemplate(
    "imports.no_product_on_page", "no product was found on this page. Save a product page after it has fully loaded."
)
ORDER_HEADERS_ONLY = MessageTemplate(
    "imports.order_headers_only",
    "No column names a product, so these orders count only with a file of their lines. If one does, import this "
    "file with --map item_id=COLUMN.",
)
FILE_ERROR = MessageTemplate("imports.file_error", "{path}: {error}")
NOT_A_RESPONSE = MessageTemplate("imports.not_a_response", "a line that is not a platform response")
SHEET_SKIPPED = MessageTemplate(
    "imports.sheet_skipped", "{sheet!r} was skipped, because its columns match no known format."
)
ENCODING_ERROR = MessageTemplate("imports.encoding_error", "{error} To specify its encoding, pass --encoding NAME.")
CHALLENGE_RESPONSE = MessageTemplate("imports.challenge_response", "a challenge or error response")
REQUEST_BLOCKED = MessageTemplate(
    "imports.request_blocked",
    "{platform} blocked this request: the file holds a challenge (CAPTCHA), login or error response, and no data."
    " Open the product in your browser, complete the check, and save it again.",
)
THE_SITE = MessageTemplate("imports.the_site", "The site")
PRODUCT_NOT_IDENTIFIED = MessageTemplate(
    "imports.product_not_identified", "{file_name} does not identify its product. Specify the product with --item ID."
)
REFUNDS_WITHOUT_ORDERS = MessageTemplate(
    "imports.refunds_without_orders",
    "it lists WooCommerce refunds without their orders. Crawl the shop with a key to load both.",
)
TAOBAO = MessageTemplate("imports.taobao", "Taobao")
JD = MessageTemplate("imports.jd", "JD")

# Columns
DUPLICATE_COLUMN = MessageTemplate(
    "imports.duplicate_column", "two columns are named {column!r}, and they differ. Rename or delete one."
)
INVALID_VALUE = MessageTemplate("imports.invalid_value", "{location}, column {column!r}: {value} {error}")
ALTERNATIVES = MessageTemplate("imports.alternatives", "{names: or }")
ITEM_OPTION_ADVICE = MessageTemplate(
    "imports.item_option_advice", "; if the whole file is about one product, pass --item ID"
)
MISSING_COLUMNS = MessageTemplate(
    "imports.missing_columns",
    "to be read as {kind} it needs a column for {names:, and for }. Its columns are {columns}. Add or rename the "
    "column, or map it with --map {field}=COLUMN{advice}.",
)
SUGGESTED_FIELDS = MessageTemplate("imports.suggested_fields", "Did you mean {names: or }?")
VALID_FIELDS = MessageTemplate("imports.valid_fields", "The fields are {names:, }.")
UNKNOWN_FIELD = MessageTemplate("imports.unknown_field", "There is no field {field!r} to map. {advice}")
EMPTY_FILE = MessageTemplate("imports.empty_file", "it is empty. Export it again.")
ABSENT_COLUMN = MessageTemplate(
    "imports.absent_column", "it has no column {column!r} to map. Its columns are {columns}."
)
NO_HEADER = MessageTemplate(
    "imports.no_header",
    "it has no header with known column names; the likeliest row reads {columns}. Import a table (CSV, xlsx or "
    "JSON) with column names such as item_id, or map yours with --map FIELD=COLUMN.",
)
MIXED_KINDS = MessageTemplate("imports.mixed_kinds", "no file kind has all of {names:, }. Map the fields of one kind.")
ORDERS_AND_REVIEWS = MessageTemplate(
    "imports.orders_and_reviews",
    "it has the columns of orders and of reviews ({names:, }). Import it with --kind reviews or --kind events, or"
    " once with each.",
)
UNKNOWN_FIELD_OF_KIND = MessageTemplate(
    "imports.unknown_field_of_kind", "There is no field {field!r} to map in {kind}. {advice}"
)
USER_DATA = MessageTemplate("imports.user_data", "orders, reviews or shoppers")
UNDETERMINED_KIND = MessageTemplate(
    "imports.undetermined_kind",
    "its only known columns identify a product, which does not determine its kind. Map another column, as in "
    "--map title=COLUMN or --map user_id=COLUMN, or import it with --kind products.",
)
LINE_INDEX_COLUMN = MessageTemplate(
    "imports.line_index_column",
    "its column {column!r} numbers the lines of each order. To match products by SKU or title, import it with "
    "--map item_id= (an empty column name); otherwise, name the ids with --map item_id=COLUMN.",
)
OTHER_KIND_SUSPECTED = MessageTemplate(
    "imports.other_kind_suspected",
    "its column {column!r} suggests that it holds {content}, not {format_name}. If so, import it with {options}; "
    "otherwise, with --kind {kind}.",
)

# Rows, and the reasons for skipping them
UNKNOWN_STATUSES = MessageTemplate(
    "imports.unknown_statuses",
    "Orders with an unknown status were not imported: {names:, }. Map each to placed, cancelled or refunded, as "
    'in --status \'VALUE=placed\' (for a source in shoprec.toml, statuses = {{ "VALUE" = "placed" }}), or ignore '
    "the column with --map status=.",
)
UNKNOWN_STATUS = MessageTemplate("imports.unknown_status", "an unknown order status")
BLANK_ITEM_ID = MessageTemplate("imports.blank_item_id", "item_id is not filled in")
NO_TAG = MessageTemplate("imports.no_tag", "no tag")
NO_PRODUCT = MessageTemplate("imports.no_product", "no product")
EMPTY_REVIEW = MessageTemplate("imports.empty_review", "neither stars nor text")
NO_ORDER_ID = MessageTemplate("imports.no_order_id", "no order number")
NO_ITEM_ID = MessageTemplate("imports.no_item_id", "no product id")
REVIEW_REPLY = MessageTemplate("imports.review_reply", "a reply to a review")
IGNORED_EVENT = MessageTemplate("imports.ignored_event", "neither a sale nor a product interaction")
ZERO_QUANTITY = MessageTemplate("imports.zero_quantity", "a quantity of 0")
NO_ALIAS = MessageTemplate("imports.no_alias", "no alias")
ORPHAN_VARIANT = MessageTemplate("imports.orphan_variant", "a variation whose product is not in the file")
FORGOTTEN_USER = MessageTemplate("imports.forgotten_user", "a forgotten shopper")

# Loading and undoing
NO_CATALOG_FILE = MessageTemplate(
    "imports.no_catalog_file", "A complete catalogue needs a file of products, and none was given. Nothing was loaded."
)
OUTDATED_ORDERS = MessageTemplate(
    "imports.outdated_orders",
    "A later export has another version of {count:,} of these orders, which was kept. To correct an old order, "
    "import a full export, or add a column of modification times.",
)
UNKNOWN_ALIAS_TARGETS = MessageTemplate(
    "imports.unknown_alias_targets",
    "No product has the item_id {names:, } ({count:,} in all), so those aliases have no effect. Correct item_id "
    "and import the file again.",
)
UNKNOWN_IMPORT = MessageTemplate(
    "imports.unknown_import", "There is no import {import_id}. `shoprec status` lists the latest ones."
)
ALREADY_UNDONE = MessageTemplate("imports.already_undone", "Import {import_id} was already undone at {time} UTC.")
UNDO_EXPIRED = MessageTemplate(
    "imports.undo_expired",
    "Import {import_id} replaced values more than {days} days ago, and they are no longer kept. Import a "
    "corrected file instead.",
)
NO_FILES = MessageTemplate("imports.no_files", "Name at least one file to import.")
NO_URL = MessageTemplate("imports.no_url", "Give the shop's URL, or add it to shoprec.toml under [[sources]].")
UNKNOWN_API_STATUSES = MessageTemplate(
    "imports.unknown_api_statuses",
    "Orders with an unknown status do not count as purchases: {names:, }. Map each to placed, cancelled or "
    'refunded in the source, as in statuses = {{ "{status}" = "placed" }}, or import a file with --status '
    "{status}=placed.",
)
ERROR_LIST = MessageTemplate("imports.error_list", "{errors:\n}")
