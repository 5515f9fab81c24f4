"""The queries that read products, orders and refunds.

A query may cost 1,000 points: about 1 per object, multiplied by the sizes of the pages that contain it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

PAGE_INFO = "pageInfo { hasNextPage endCursor }"
PAGE_SIZE = 20
CHILD_PAGE_SIZE = 100
REFUND_BATCH_SIZE = 40
USER_FIELDS = {"customer": "customer { legacyResourceId }", "email": "email"}  # each needs a permission of its own


@dataclass(frozen=True)
class Resource:
    """A root connection and its one nested connection, which are read either by pages or in bulk."""

    name: str  # the root field of a single object
    fields: str
    child_connection: str
    child_fields: str
    inline_child_count: int  # how many children arrive with a page of parents

    @property
    def connection(self) -> str:
        return f"{self.name}s"

    def build_count_query(self) -> str:
        return f"""query Count($search: String, $limit: Int) {{
            total: {self.connection}Count(query: $search, limit: $limit) {{ count }}
        }}"""

    def build_page_query(self) -> str:
        children = f"{self.child_connection}(first: {self.inline_child_count})"
        return f"""query Page($search: String, $after: String) {{
            {self.connection}(first: {PAGE_SIZE}, after: $after, query: $search, sortKey: UPDATED_AT) {{
                nodes {{ id {self.fields} {children} {{ nodes {{ id {self.child_fields} }} {PAGE_INFO} }} }}
                {PAGE_INFO}
            }}
        }}"""

    def build_children_query(self) -> str:
        children = f"{self.child_connection}(first: {CHILD_PAGE_SIZE}, after: $after)"
        return f"""query Children($id: ID!, $after: String) {{
            {self.name}(id: $id) {{ {children} {{ nodes {{ id {self.child_fields} }} {PAGE_INFO} }} }}
        }}"""

    def build_bulk_query(self, search: str) -> str:
        """Return a query for `bulkOperationRunQuery`, which takes no variables."""
        children = f"{self.child_connection} {{ edges {{ node {{ id {self.child_fields} }} }} }}"
        return f'{{ {self.connection}(query: "{search}") {{ edges {{ node {{ id {self.fields} {children} }} }} }} }}'


PRODUCTS = Resource(
    "product",
    """legacyResourceId title handle status vendor productType descriptionHtml onlineStoreUrl createdAt publishedAt
    featuredMedia { preview { image { url } } }""",
    "variants",
    "legacyResourceId title sku price availableForSale inventoryItem { tracked }",
    inline_child_count=15,
)
REFUNDS = Resource("refund", "", "refundLineItems", "quantity lineItem { id }", inline_child_count=10)
REFUNDS_QUERY = f"""query Refunds($ids: [ID!]!) {{
    nodes(ids: $ids) {{
        ... on Refund {{
            id
            refundLineItems(first: {REFUNDS.inline_child_count}) {{ nodes {{ {REFUNDS.child_fields} }} {PAGE_INFO} }}
        }}
    }}
}}"""


def build_order_resource(user_fields: Iterable[str]) -> Resource:
    """Select orders with these keys of `USER_FIELDS`. A bulk query cannot select a refund's lines, which are paged."""
    return Resource(
        "order",
        """legacyResourceId name test processedAt updatedAt cancelledAt displayFinancialStatus currencyCode
        checkoutToken refunds { id createdAt } """
        + " ".join(USER_FIELDS[name] for name in user_fields),
        "lineItems",
        """name title sku quantity product { legacyResourceId } originalUnitPriceSet { shopMoney { amount } }
        discountAllocations { allocatedAmountSet { shopMoney { amount } } }""",
        inline_child_count=5,
    )
