"""Errors in the encoding, structure and values of a file. The importer prepends its path."""

from shoprec.messages.message import MessageTemplate

# Files
IS_DIRECTORY = MessageTemplate(
    "parsing.is_directory", "this is a directory. Specify the files in it, such as exports/*.csv."
)
IS_DEVICE = MessageTemplate(
    "parsing.is_device", "this is a pipe or a device. Save its contents to a file, and import that file."
)
FILE_TOO_LARGE = MessageTemplate(
    "parsing.file_too_large",
    "it exceeds {megabytes:,} MB, the limit for this type of file. Split it into smaller files.",
)
COMPRESSION_TOO_HIGH = MessageTemplate(
    "parsing.compression_too_high",
    "it decompresses to over {ratio} times its size, the limit. If it is a real export, decompress it or save it "
    "as CSV, and import that file.",
)
LINE_TOO_LONG = MessageTemplate(
    "parsing.line_too_long", "a line is longer than {megabytes} MB, the limit. Check that this is a table."
)
CORRUPT_ARCHIVE = MessageTemplate(
    "parsing.corrupt_archive", "the archive is corrupt or truncated. Download or export it again."
)
CANNOT_OPEN = MessageTemplate(
    "parsing.cannot_open", "it cannot be opened ({detail}). Check the path and its permissions."
)
INVALID_ENCODING = MessageTemplate(
    "parsing.invalid_encoding",
    "line {line_number}: it is not valid {encoding}. Correct the line, or save the file as UTF-8.",
)
UNDETECTED_ENCODING = MessageTemplate(
    "parsing.undetected_encoding", "it is not text in a recognized encoding. Save the file as UTF-8."
)
UNKNOWN_ENCODING = MessageTemplate(
    "parsing.unknown_encoding", "Unknown encoding {encoding!r}. Use a name such as utf-8, gb18030, big5 or cp1252."
)
OPEN_DOCUMENT = MessageTemplate("parsing.open_document", "it is an OpenDocument spreadsheet. Save it as xlsx or CSV.")
INVALID_WORKBOOK = MessageTemplate(
    "parsing.invalid_workbook",
    "it cannot be read as a workbook ({detail}). Extract it if it is a zip file, or open it and save it again "
    "without a password.",
)
NOT_A_FEED = MessageTemplate(
    "parsing.not_a_feed", "it is XML, but not a product feed whose items have prices. Export it as CSV."
)
INVALID_XML = MessageTemplate(
    "parsing.invalid_xml", "line {line_number}: this is not valid XML. Correct it, or export it again."
)
NESTING_TOO_DEEP = MessageTemplate(
    "parsing.nesting_too_deep", "line {line_number}: the JSON nests more than {depth} levels deep, the limit."
)
NOT_A_RECORD = MessageTemplate(
    "parsing.not_a_record", '{location}: {value} is not a record. Write each as {{"item_id": ...}}.'
)
INVALID_JSON = MessageTemplate(
    "parsing.invalid_json",
    "line {line_number}, character {column_number}: this is not valid JSON ({detail}, near {context}). Correct "
    "it, or export the file again.",
)
NUMBER_TOO_LONG = MessageTemplate(
    "parsing.number_too_long", "line {line_number}: a number has thousands of digits. Export the file again."
)
TOO_MANY_KEYS = MessageTemplate(
    "parsing.too_many_keys", "its records have over {count:,} different keys, the limit. Provide an array of records."
)

# Tables
MISPLACED_QUOTE = MessageTemplate(
    "parsing.misplaced_quote",
    'a quoted value is not closed before its delimiter. Close it, and double any quote inside it ("").',
)
VALUE_TOO_LONG = MessageTemplate(
    "parsing.value_too_long", "a value is longer than {megabytes} MB, the limit. Look for a quote that is never closed."
)
UNCLOSED_QUOTE = MessageTemplate(
    "parsing.unclosed_quote", "a quote is never closed. Close it; if the file is truncated, export it again."
)
TOO_MANY_COLUMNS = MessageTemplate(
    "parsing.too_many_columns", "it has more than {count:,} columns, the limit. Check that this is a table."
)
ROW_ERROR = MessageTemplate("parsing.row_error", "row {row_number}: {error}")
ROW = MessageTemplate("parsing.row", "row {number}")
LINE = MessageTemplate("parsing.line", "line {number}")
RECORD = MessageTemplate("parsing.record", "record {number}")
FEED_ITEM = MessageTemplate("parsing.feed_item", "item {number}")
SHEET_LOCATION = MessageTemplate("parsing.sheet_location", "sheet {sheet!r}, {location}")
TRUNCATED_ROW = MessageTemplate(
    "parsing.truncated_row",
    "row {row_number}: the file ends after {value_count} of the row's {column_count} values. If it is truncated, "
    "export it again; otherwise, complete the row.",
)
REPEATED_HEADER = MessageTemplate("parsing.repeated_header", "a repeat of the header")
TOTALS_ROW = MessageTemplate("parsing.totals_row", "a row of totals")
ROW_TOO_LONG = MessageTemplate(
    "parsing.row_too_long",
    "row {row_number}: it has {value_count} values and the header has {column_count}, so {value} is in no column."
    " Quote any value that contains the delimiter.",
)
ROW_TOO_SHORT = MessageTemplate(
    "parsing.row_too_short",
    "row {row_number}: it has only the value {value}, and the header has {column_count} columns. Complete or "
    "delete the row; if the file is truncated, export it again.",
)

# Values. Each text is a predicate, which follows the quoted value.
NOT_DAY_FIRST = MessageTemplate(
    "parsing.not_day_first", "is not day-first like the file's other dates. Use one format, such as 2025-01-31."
)
NOT_MONTH_FIRST = MessageTemplate(
    "parsing.not_month_first", "is not month-first like the file's other dates. Use one format, such as 2025-01-31."
)
AMBIGUOUS_TIMEZONE = MessageTemplate(
    "parsing.ambiguous_timezone", "has the ambiguous time zone {name}. Write an offset such as +08:00, or set timezone."
)
INVALID_DATE = MessageTemplate(
    "parsing.invalid_date", "is not a date with a day, a month and a year. Write it as 2025-01-31 or 2025-01-31 14:30."
)
AMBIGUOUS_DATE_ORDER = MessageTemplate(
    "parsing.ambiguous_date_order",
    "is ambiguous: it may be day-first or month-first, and no other date in the file determines which. Add "
    '--dates day-first or --dates month-first (for a source in shoprec.toml, dates = "day-first").',
)
AMBIGUOUS_YEAR = MessageTemplate(
    "parsing.ambiguous_year", "is ambiguous: the year may be first or last. Write years with four digits."
)
ROUNDED_ID = MessageTemplate(
    "parsing.rounded_id",
    "is a long id that a spreadsheet has rounded, and its last digits are lost. Export the file again and import "
    "it without saving it in a spreadsheet, or open it there with this column set to Text.",
)
SPREADSHEET_ERROR = MessageTemplate(
    "parsing.spreadsheet_error", "is a spreadsheet error value, not an id. Correct the formula or clear the value."
)
INVALID_NUMBER = MessageTemplate("parsing.invalid_number", "is not a number. Correct it or clear the value.")
NEGATIVE_NUMBER = MessageTemplate("parsing.negative_number", "is negative. Correct it or clear the value.")
AMBIGUOUS_SEPARATOR = MessageTemplate(
    "parsing.ambiguous_separator",
    "is ambiguous: its separator may be a decimal mark or a thousands separator, and no other number in the file "
    "determines which. Write it without a thousands separator, or with two decimals.",
)
INVALID_RATING = MessageTemplate(
    "parsing.invalid_rating", "is not a rating from 1 to 5. Correct it, or give its scale, as in 8/10."
)
EXPECTED_EVENT_TYPES = MessageTemplate(
    "parsing.expected_event_types", "view, favorite, cart, purchase or refund, or ignore the column with --map event="
)
EXPECTED_BOOLEANS = MessageTemplate("parsing.expected_booleans", "yes or no, or a number.")
EXPECTED_POLARITIES = MessageTemplate("parsing.expected_polarities", "1 for praise or -1 for a complaint.")
INVALID_KEYWORD = MessageTemplate("parsing.invalid_keyword", "is not a recognized value. Write {expected}")
