"""Warnings about missing data and ineffective rules, each with its remedy."""

from shoprec.messages.message import MessageTemplate

# Catalog
NO_ITEMS = MessageTemplate(
    "diagnostics.no_items",
    "The shop has no products yet. Import a file with `shoprec import FILE`, or run `shoprec crawl URL`.",
)
NO_ELIGIBLE_ITEMS = MessageTemplate(
    "diagnostics.no_eligible_items",
    "Every list is empty: each product is hidden, sold out, delisted, withheld or a fee.",
)
SINGLE_ITEM = MessageTemplate(
    "diagnostics.single_item", "The shop has only one product, so there is nothing to recommend with it."
)
NO_TITLES = MessageTemplate(
    "diagnostics.no_titles",
    "No product has a title. Import or crawl the catalogue, so that unsold products get similar ones too.",
)
UNCATALOGED_SALES = MessageTemplate(
    "diagnostics.uncataloged_sales",
    "{share} of recent sales cannot be shown, because the catalogue lacks the product, or has two of that name: "
    "{items}. Load the whole catalogue with `shoprec import --complete`, or import aliases.",
)
UNCATALOGED_ACTIVITY = MessageTemplate(
    "diagnostics.uncataloged_activity",
    "{share} of recent activity cannot be shown, because the catalogue lacks the product, or has two of that name: "
    "{items}. Load the whole catalogue with `shoprec import --complete`, or import aliases.",
)
UNDER_ONE_PERCENT = MessageTemplate("diagnostics.under_one_percent", "Under 1%")
NON_MERCHANDISE = MessageTemplate(
    "diagnostics.non_merchandise",
    "Treated as postage, fees or gift cards, and left out of the lists: {items}. Name any real product among them in "
    "`keep` under [rules].",
)

# Users and orders
NO_USERS_OR_ORDERS = MessageTemplate(
    "diagnostics.no_users_or_orders",
    "There are no orders or shoppers yet, so similar and popular products are based on text, marks and review counts."
    " Import an order export to get personal and bought-together lists.",
)
NO_USER_IDS = MessageTemplate(
    "diagnostics.no_user_ids",
    "No order or event names its shopper, so there are no personal lists. Import them with a user_id, or for Taobao "
    "the 订单报表 too.",
)
SINGLE_USER = MessageTemplate(
    "diagnostics.single_user", "There is only one shopper, so nothing can be learned from others. Import more orders."
)
NO_ORDERS = MessageTemplate(
    "diagnostics.no_orders", "There are no orders, so nothing is listed as bought together. Import an order export."
)
NO_MULTI_ITEM_ORDERS = MessageTemplate(
    "diagnostics.no_multi_item_orders",
    "No order has two products, so nothing is listed as bought together. Import orders with an order_id.",
)
FEW_ORDERS = MessageTemplate(
    "diagnostics.few_orders",
    "With fewer than {min_order_count:,} orders, the lists rely on best sellers and on product text.",
)
NO_ORDER_TIMES = MessageTemplate(
    "diagnostics.no_order_times",
    "The orders have no times, so the lists cannot follow recent sales. Import a time column too.",
)

# Reviews
NO_REVIEWS = MessageTemplate(
    "diagnostics.no_reviews",
    "There are no reviews, so no product is graded. Import or crawl reviews to keep bad ones out.",
)
ONLY_FIVE_STARS = MessageTemplate(
    "diagnostics.only_five_stars",
    "Every review has five stars, so only the review texts can distinguish good products from bad.",
)

# Rules
UNKNOWN_RULE_ITEMS = MessageTemplate(
    "diagnostics.unknown_rule_items",
    "`{setting}` under [rules] names no product of this shop: {names}. Check the spelling.",
)
UNKNOWN_RULE_CATEGORIES = MessageTemplate(
    "diagnostics.unknown_rule_categories",
    "`{setting}` under [rules] names no category of this shop: {names}. Check the spelling.",
)
INELIGIBLE_PINS = MessageTemplate(
    "diagnostics.ineligible_pins", "Pinned but not shown, being hidden, sold out, delisted, withheld or a fee: {items}."
)

# Lists of names
NAME_LIST = MessageTemplate("diagnostics.name_list", "{names:, }")
TRUNCATED_NAME_LIST = MessageTemplate("diagnostics.truncated_name_list", "{names:, } and {count:,} more")
