"""Bulk operations, in which Shopify runs a query without limits and provides the result as a JSONL file."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import httpx

from shoprec.crawler.shopify_admin.client import MAX_ATTEMPTS, AdminClient, Node, ShopifyError, check_user_errors
from shoprec.crawler.shopify_admin.queries import Resource
from shoprec.messages import shopify as messages

MAX_POLL_SECONDS = 15
RUN_MUTATION = """mutation RunBulkQuery($bulkQuery: String!) {
    bulkOperationRunQuery(query: $bulkQuery, groupObjects: false) { bulkOperation { id } userErrors { message } }
}"""
POLL_QUERY = """query PollBulkQuery($id: ID!) {
    bulkOperation(id: $id) { status errorCode objectCount rootObjectCount url }
}"""

logger = logging.getLogger(__name__)


def read_bulk_nodes(client: AdminClient, resource: Resource, search: str, work_directory: Path) -> Iterator[Node]:
    """Yield the nodes that match `search`, each with a list of its children.

    A child need not follow its parent in the file, so the file is indexed on disk instead of being held in memory.
    """
    operation = _run_operation(client, resource, search)
    with TemporaryFile(dir=work_directory) as file:
        offsets_by_parent = _download_result(client, operation, file)

        def read_nodes(parent_id: str | None) -> Iterator[Node]:
            for offset in offsets_by_parent.pop(parent_id, ()):
                file.seek(offset)
                yield json.loads(file.readline())

        for node in read_nodes(None):
            yield node | {resource.child_connection: list(read_nodes(node["id"]))}


def _run_operation(client: AdminClient, resource: Resource, search: str) -> Node:
    data = client.execute_query(RUN_MUTATION, bulkQuery=resource.build_bulk_query(search))
    operation_id = check_user_errors(data["bulkOperationRunQuery"])["bulkOperation"]["id"]
    delay_seconds = 1
    while True:
        client.wait_seconds(delay_seconds)
        operation: Node = client.execute_query(POLL_QUERY, id=operation_id)["bulkOperation"] or {"status": "EXPIRED"}
        if operation["status"] == "COMPLETED":
            return operation
        if operation["status"] not in ("CREATED", "RUNNING"):
            raise ShopifyError(messages.BULK_FAILED(reason=operation.get("errorCode") or operation["status"]))
        logger.info(messages.BULK_WAITING(object_count=int(operation["objectCount"])))
        delay_seconds = min(delay_seconds * 2, MAX_POLL_SECONDS)


def _download_result(client: AdminClient, operation: Node, file: IO[bytes]) -> dict[str | None, list[int]]:
    """Write the result to `file`, and return the offsets of its lines by parent id. An empty result has no URL.

    The URL is signed and on another host, so it gets no token and appears in no message.
    """
    for attempt in range(MAX_ATTEMPTS):
        client.wait_seconds(2**attempt - 1)
        file.seek(0)
        file.truncate()
        with suppress(httpx.HTTPError, ValueError):
            if operation["url"]:
                with client.http.stream("GET", operation["url"]) as response:
                    file.writelines(response.raise_for_status().iter_bytes())
            file.seek(0)
            offsets_by_parent, offset = defaultdict(list), 0
            for line in file:
                offsets_by_parent[json.loads(line).get("__parentId")].append(offset)
                offset += len(line)
            if len(offsets_by_parent[None]) >= int(operation["rootObjectCount"]):
                return offsets_by_parent
    raise ShopifyError(messages.DOWNLOAD_FAILED())
