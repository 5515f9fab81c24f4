"""Errors in a source's settings."""

from shoprec.messages.message import MessageTemplate

SETTING_ERROR = MessageTemplate("sources.setting_error", "{setting}: {error}")
ERROR_LIST = MessageTemplate("sources.error_list", "{errors:; }")
INVALID_SOURCE = MessageTemplate("sources.invalid_source", "{error}.")
INCOMPLETE_REVIEW_SELECTORS = MessageTemplate(
    "sources.incomplete_review_selectors", "reviews take the selector review together with review_text or review_stars"
)
CREDENTIALS_IN_URL = MessageTemplate(
    "sources.credentials_in_url", "a shop's address takes no password or key; name the key's variable in key_env"
)
INVALID_URL = MessageTemplate("sources.invalid_url", "{url!r} is not a web address such as https://shop.example")
INVALID_PORT = MessageTemplate("sources.invalid_port", "{url!r} has no usable port")
KEY_INSTEAD_OF_NAME = MessageTemplate(
    "sources.key_instead_of_name", "give the name of the environment variable that holds the key, never the key itself"
)
URL_OR_FILES = MessageTemplate("sources.url_or_files", "a source takes either url or files")
INCOMPLETE_SIGNATURE = MessageTemplate(
    "sources.incomplete_signature", "signature_env and signature_input_env must be set together"
)
HTTPS_REQUIRED = MessageTemplate(
    "sources.https_required",
    "a key is only sent over https, because plain HTTP would expose it and the customers' orders; enable https "
    "and change the url, or import exports",
)
INVALID_SELECTOR = MessageTemplate("sources.invalid_selector", "{css!r} is not a CSS selector ({detail})")
INVALID_ENCODING = MessageTemplate(
    "sources.invalid_encoding", "{encoding!r} is not a text encoding such as utf-8, gb18030 or cp1252"
)
FILE_SETTING = MessageTemplate("sources.file_setting", "{name} belongs to a source with files")
URL_SETTING = MessageTemplate("sources.url_setting", "{name} belongs to a source with a url")
SHOPIFY_CREDENTIALS = MessageTemplate(
    "sources.shopify_credentials", "a Shopify source takes either client_id with client_secret_env, or access_token_env"
)
NOT_A_SHOPIFY_SETTING = MessageTemplate(
    "sources.not_a_shopify_setting", "{name} does not apply to Shopify's Admin API; put it in another source"
)
SHOPIFY_ORIGIN_REQUIRED = MessageTemplate(
    "sources.shopify_origin_required",
    "Shopify's credentials are only sent to https://NAME.myshopify.com; find that address under Settings > "
    "Domains, and use it as the url",
)
