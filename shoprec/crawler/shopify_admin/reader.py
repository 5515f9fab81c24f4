"""Reads complete products and orders, by pages if there are few and in bulk otherwise."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from shoprec.crawler.shopify_admin.bulk import read_bulk_nodes
from shoprec.crawler.shopify_admin.client import AdminClient, Node
from shoprec.crawler.shopify_admin.queries import REFUND_BATCH_SIZE, REFUNDS, REFUNDS_QUERY, Resource

MAX_PAGED_NODES = 500
ORDER_BATCH_SIZE = 2000


def count_nodes(client: AdminClient, resource: Resource, search: str, limit: int | None = None) -> int:
    return int(client.execute_query(resource.build_count_query(), search=search, limit=limit)["total"]["count"])


def read_nodes(client: AdminClient, resource: Resource, search: str, work_directory: Path) -> Iterator[Node]:
    """Yield each node that matches `search` once, with its nested connection replaced by a list of all children."""
    if count_nodes(client, resource, search, MAX_PAGED_NODES + 1) > MAX_PAGED_NODES:
        return read_bulk_nodes(client, resource, search, work_directory)
    nodes = client.iterate_nodes(resource.build_page_query(), [resource.connection], search=search)
    # A node that changes during the read appears again on a later page.
    return iter({node["id"]: _expand_children(client, resource, node) for node in nodes}.values())


def add_refund_lines(client: AdminClient, orders: Iterable[Node]) -> Iterator[Node]:
    """Yield `orders`, with a list of `refundLineItems` on each refund that still exists."""
    orders = iter(orders)
    while batch := list(islice(orders, ORDER_BATCH_SIZE)):
        refunds = {refund["id"]: refund for order in batch for refund in order["refunds"]}
        refund_ids = iter(refunds)
        while ids := list(islice(refund_ids, REFUND_BATCH_SIZE)):
            for node in filter(None, client.execute_query(REFUNDS_QUERY, ids=ids)["nodes"]):
                refunds[node["id"]].update(_expand_children(client, REFUNDS, node))
        yield from batch


def _expand_children(client: AdminClient, resource: Resource, node: Node) -> Node:
    name = resource.child_connection
    children, page_info = node[name]["nodes"], node[name]["pageInfo"]
    if page_info["hasNextPage"]:
        query = resource.build_children_query()
        children += client.iterate_nodes(query, [resource.name, name], id=node["id"], after=page_info["endCursor"])
    return node | {name: children}
