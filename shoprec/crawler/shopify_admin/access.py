"""Determines the store's settings, and what the app may read."""

from dataclasses import dataclass

from shoprec.crawler.shopify_admin.client import AdminClient, ShopifyError
from shoprec.crawler.shopify_admin.queries import USER_FIELDS
from shoprec.messages import get_error_message
from shoprec.messages import shopify as messages
from shoprec.platforms.shopify_admin import Storefront

STORE_QUERY = """query Store {
    shop { name currencyCode primaryDomain { url } }
    onlineStore { passwordProtection { enabled } }
}"""
WARNINGS_BY_USER_FIELD = {"customer": messages.CUSTOMER_DENIED, "email": messages.EMAIL_DENIED}


@dataclass(frozen=True)
class StoreAccess:
    name: str
    storefront: Storefront
    order_error: str | None  # why orders cannot be read
    user_fields: list[str]  # the readable keys of `USER_FIELDS`
    has_all_orders: bool  # otherwise only those of the last 60 days are visible

    def list_warnings(self) -> list[str]:
        if self.order_error:
            return [messages.ORDERS_FAILED(error=self.order_error)]
        return self.list_user_warnings() + ([] if self.has_all_orders else [messages.ORDER_WINDOW()])

    def list_user_warnings(self) -> list[str]:
        return [warning() for name, warning in WARNINGS_BY_USER_FIELD.items() if name not in self.user_fields]


def check_access(client: AdminClient) -> StoreAccess:
    """Raise `ShopifyError` unless the app may read products. No scope tells whether it may read protected data."""
    scopes = client.get_scopes()
    if "read_products" not in scopes:
        raise ShopifyError(messages.MISSING_SCOPE(scope="read_products"))
    data = client.execute_query(STORE_QUERY)
    shop, has_password = data["shop"], data["onlineStore"]["passwordProtection"]["enabled"]
    order_error = (
        _probe_orders(client, "id") if "read_orders" in scopes else messages.MISSING_SCOPE(scope="read_orders")
    )
    user_fields = [name for name, field in USER_FIELDS.items() if not (order_error or _probe_orders(client, field))]
    storefront = Storefront(shop["primaryDomain"]["url"], shop["currencyCode"], has_password)
    return StoreAccess(shop["name"], storefront, order_error, user_fields, "read_all_orders" in scopes)


def _probe_orders(client: AdminClient, field: str) -> str | None:
    """Return the error if Shopify denies access to `field` of the latest orders."""
    try:
        client.execute_query(f"query Probe {{ orders(first: 50, reverse: true) {{ nodes {{ {field} }} }} }}")
    except ShopifyError as error:
        if error.code != "ACCESS_DENIED":
            raise
        return get_error_message(error)
    return None
