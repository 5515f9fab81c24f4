"""The metafields that hold Shopify's related and complementary products."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from shoprec.crawler.shopify_admin.client import AdminClient, Node, check_user_errors
from shoprec.errors import ShoprecError
from shoprec.messages import push as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing.json_values import get_nested
from shoprec.push.products import Lists, StoreProduct, decode_lists, encode_provenance

NAMESPACE = "shopify--discovery--product_recommendation"
METAFIELDS = {  # the namespace, key and type, by alias
    "similar": (NAMESPACE, "related_products", "list.product_reference"),
    "bought_together": (NAMESPACE, "complementary_products", "list.product_reference"),
    "display": (NAMESPACE, "related_products_display", "single_line_text_field"),
    "provenance": ("shoprec", "pushed", "json"),
}
DISPLAY_AHEAD = "ahead"  # of Shopify's own recommendations
MAX_METAFIELDS_PER_MUTATION = 25
PRODUCT_GID_PREFIX = "gid://shopify/Product/"

PRODUCT_FRAGMENT = "fragment Lists on Product {{ id title handle status {} }}".format(
    " ".join(
        f'{alias}: metafield(namespace: "{namespace}", key: "{key}") {{ value compareDigest }}'
        for alias, (namespace, key, _) in METAFIELDS.items()
    )
)
# Paging by id, since a cursor reaches only 25,000 products.
CATALOG_QUERY = f"""query PushCatalog($filter: String!) {{
    products(first: 100, sortKey: ID, query: $filter) {{ nodes {{ ...Lists }} pageInfo {{ hasNextPage }} }}
}} {PRODUCT_FRAGMENT}"""
PRODUCTS_QUERY = f"query PushProducts($ids: [ID!]!) {{ nodes(ids: $ids) {{ ...Lists }} }} {PRODUCT_FRAGMENT}"
EXISTENCE_QUERY = "query PushReferences($ids: [ID!]!) { nodes(ids: $ids) { id } }"
SET_MUTATION = """mutation PushSet($metafields: [MetafieldsSetInput!]!) {
    metafieldsSet(metafields: $metafields) { userErrors { message } }
}"""
DELETE_MUTATION = """mutation PushDelete($metafields: [MetafieldIdentifierInput!]!) {
    metafieldsDelete(metafields: $metafields) { userErrors { message } }
}"""


class ShopifyStore:
    """Implements `Store`."""

    batch_size = MAX_METAFIELDS_PER_MUTATION // len(METAFIELDS)
    field_names: Mapping[str, str] = {"similar": "related", "bought_together": "complementary"}

    def __init__(self, client: AdminClient) -> None:
        self.client = client
        self.nodes: dict[int, Node] = {}  # each product as last read

    def fetch_catalog(self) -> Iterator[StoreProduct]:
        last_id = 0
        while True:
            page = self.client.execute_query(CATALOG_QUERY, filter=f"id:>{last_id}")["products"]
            yield from (products := list(map(self._parse_product, page["nodes"])))
            if not page["pageInfo"]["hasNextPage"]:
                return
            if not products or products[-1].product_id <= last_id:
                raise ShoprecError(messages.RESPONSE_INVALID(url=self.client.url))
            last_id = products[-1].product_id

    def fetch_products(self, product_ids: Collection[int]) -> list[StoreProduct]:
        return list(map(self._parse_product, self._fetch_nodes(PRODUCTS_QUERY, product_ids)))

    def write_lists(self, updates: Sequence[tuple[StoreProduct, Lists]]) -> dict[int, str]:
        """Set the metafields atomically unless they have changed since they were read, then delete the empty ones."""
        inputs, deletions = [], []
        for product, lists in updates:
            for alias, value in self._build_values(product, lists).items():
                namespace, key, value_type = METAFIELDS[alias]
                identifier = {"ownerId": _format_gid(product.product_id), "namespace": namespace, "key": key}
                digest = get_nested(self.nodes[product.product_id], alias, "compareDigest")
                if value is None:
                    deletions.append(identifier)
                if value or alias == "provenance":  # which must change before a list is deleted
                    inputs.append(identifier | {"type": value_type, "value": value or "{}", "compareDigest": digest})
        errors = self.client.execute_query(SET_MUTATION, metafields=inputs)["metafieldsSet"]["userErrors"]
        if errors and len(updates) == 1:
            return {updates[0][0].product_id: quote_input(errors[0]["message"])}
        if errors:  # one error discards the whole batch
            return {key: error for update in updates for key, error in self.write_lists([update]).items()}
        if deletions:
            check_user_errors(self.client.execute_query(DELETE_MUTATION, metafields=deletions)["metafieldsDelete"])
        return {}

    def _build_values(self, product: StoreProduct, lists: Lists) -> dict[str, str | None]:
        """Return the new value of each metafield that changes, or None to delete it."""
        values = {"provenance": encode_provenance(lists)}
        for name, state in lists.items():
            if state.entries != product.lists[name].entries:
                gids = list(map(_format_gid, self._filter_existing_ids(state.entries)))
                values[name] = json.dumps(gids) if gids else None
        if "similar" in values:
            display = get_nested(self.nodes[product.product_id], "display", "value")
            if display is None and not product.lists["similar"].entries:
                values["display"] = DISPLAY_AHEAD
            elif display == DISPLAY_AHEAD and not values["similar"]:
                values["display"] = None
        return values

    def _filter_existing_ids(self, product_ids: Sequence[int]) -> list[int]:
        """Omit deleted products, since one invalid reference would block every update of its list."""
        deleted_ids = set(product_ids) - self.nodes.keys()
        if deleted_ids:
            deleted_ids -= {_parse_gid(node["id"]) for node in self._fetch_nodes(EXISTENCE_QUERY, deleted_ids)}
        return [product_id for product_id in product_ids if product_id not in deleted_ids]

    def _fetch_nodes(self, query: str, product_ids: Iterable[int]) -> list[Node]:
        return list(filter(None, self.client.execute_query(query, ids=list(map(_format_gid, product_ids)))["nodes"]))

    def _parse_product(self, node: Node) -> StoreProduct:
        product_id = _parse_gid(node["id"])
        self.nodes[product_id] = node
        entries = {
            name: map(_parse_gid, json.loads(get_nested(node, name, "value") or "[]")) for name in self.field_names
        }
        lists = decode_lists(entries, get_nested(node, "provenance", "value"))
        return StoreProduct(product_id, node["title"], node["handle"], node["status"] == "ACTIVE", lists)


def _format_gid(product_id: int) -> str:
    return f"{PRODUCT_GID_PREFIX}{product_id}"


def _parse_gid(gid: str) -> int:
    return int(gid.removeprefix(PRODUCT_GID_PREFIX))
