"""The names of file formats and file kinds, which are stored in English."""

from shoprec.messages.message import MessageTemplate

PLATFORM_FORMAT = MessageTemplate("formats.platform_format", "{platform} {content}")
FORMAT_LIST = MessageTemplate("formats.format_list", "{names:, }")
CONTENT_TEMPLATES = {
    template.text: template
    for template in (
        MessageTemplate("formats.orders", "orders"),
        MessageTemplate("formats.order_lines", "order lines"),
        MessageTemplate("formats.order_headers", "order headers"),
        MessageTemplate("formats.sold_items", "sold items"),
        MessageTemplate("formats.sold_orders", "sold orders"),
        MessageTemplate("formats.transactions", "transactions"),
        MessageTemplate("formats.item_sales", "item sales"),
        MessageTemplate("formats.products", "products"),
        MessageTemplate("formats.listings", "listings"),
        MessageTemplate("formats.catalog", "catalogue"),
        MessageTemplate("formats.store_api", "Store API"),
        MessageTemplate("formats.feed", "Google or Meta feed"),
        MessageTemplate("formats.reviews", "reviews"),
        MessageTemplate("formats.product_reviews", "Product Reviews"),
        MessageTemplate("formats.comments", "comments"),
        MessageTemplate("formats.comment_tags", "comment tags"),
        MessageTemplate("formats.tags", "tags"),
        MessageTemplate("formats.events", "events"),
        MessageTemplate("formats.aliases", "aliases"),
        MessageTemplate("formats.saved_page", "saved page"),
        MessageTemplate("formats.web_pages", "web pages"),
    )
}


def describe_format(format_name: str) -> str:
    """Return `format_name`, such as "Shopify orders, reviews", as a translatable message with the same text."""
    return FORMAT_LIST(names=list(map(_describe_single_format, format_name.split(", "))))


def _describe_single_format(format_name: str) -> str:
    if format_name in CONTENT_TEMPLATES:
        return CONTENT_TEMPLATES[format_name]()
    for content in sorted(CONTENT_TEMPLATES, key=len, reverse=True):
        if (platform := format_name.removesuffix(f" {content}")) != format_name:
            return PLATFORM_FORMAT(platform=platform, content=CONTENT_TEMPLATES[content]())
    return format_name
