"""A Shopify Admin API on loopback, which validates and executes every request against Shopify's published schema.

    with ShopifyServer() as server:
        monkeypatch.setenv(SECRET_NAME, CLIENT_SECRET)
        server.add_product(1)
        write_settings(shop, server.source_toml)    # or AdminClient(server.source, directory)

`server.operations` logs each executed root field with its arguments. `server.intercept` may be a function from a
request to a `Response`, to `DROP`, or to None for the normal response. Shopify's behavior beyond the schema, such as
its costs and error texts, is modeled on its documentation.
"""

import json
import re
import time
from collections import namedtuple
from functools import partial
from urllib.parse import parse_qsl

import graphql

from shoprec.config.sources import Source
from shoprec.crawler.shopify_admin.client import API_VERSION
from tests.helpers import shopify_schema
from tests.helpers.mock_server import MockHandler, MockServer, Response
from tests.helpers.shopify_store import ShopifyStore, build_node

CLIENT_ID, CLIENT_SECRET, PERMANENT_TOKEN = "synthetic-client", "synthetic-secret", "synthetic-token"
SECRET_NAME = "SHOPIFY_CLIENT_SECRET"
GRAPHQL_PATH, TOKEN_PATH = f"/admin/api/{API_VERSION}/graphql.json", "/admin/oauth/access_token"
MAX_QUERY_COST = 1000

Operation = namedtuple("Operation", "name arguments")


class PostHandler(MockHandler):
    def do_POST(self):
        self.headers.body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.do_GET()


class ShopifyServer(MockServer, ShopifyStore):
    def __init__(self):
        self.schema = shopify_schema.load_schema()
        ShopifyStore.__init__(self)
        MockServer.__init__(self)
        self.RequestHandlerClass = PostHandler
        self.routes = {TOKEN_PATH: self.issue_token, GRAPHQL_PATH: self.handle_query}
        self.source = Source(url=self.url, client_id=CLIENT_ID, client_secret_env=SECRET_NAME)
        self.source_toml = (
            f'[[sources]]\nurl = "{self.url}"\nclient_id = "{CLIENT_ID}"\nclient_secret_env = "{SECRET_NAME}"\n'
        )
        self.tokens, self.operations, self.intercept = {PERMANENT_TOKEN}, [], lambda _: None
        self.served_version = API_VERSION
        self.protected_data_level = 2  # 1 allows orders, and 2 their e-mail addresses
        self.clock, self.restore_rate, self.throttled_count = time.monotonic, 1e9, 0
        self._bucket = (MAX_QUERY_COST, None)  # the available points, and the time of that value
        self.bulk_operations, self.bulk_statuses = {}, ["RUNNING", "COMPLETED"]  # the statuses of successive polls

    def get_operations(self, name):
        return [operation.arguments for operation in self.operations if operation.name == name]

    def issue_token(self, request):
        expected_form = {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        if dict(parse_qsl(request.headers.body)) != expected_form:
            return Response({"error": "invalid_client"}, 400)
        self.tokens.add(token := f"token-{len(self.requests)}")
        return {"access_token": token, "scope": ",".join(self.scopes), "expires_in": 86399}

    def handle_query(self, request):
        if response := self.intercept(request):
            return response
        if request.headers["X-Shopify-Access-Token"] not in self.tokens:
            return Response({"errors": "Invalid API key or access token"}, 401)
        payload = json.loads(request.headers.body)
        try:
            body = self.execute_query(payload["query"], payload["variables"])
        except graphql.GraphQLError as error:
            body = {"errors": [error.formatted]}
        return Response(body, 200, {"X-Shopify-API-Version": self.served_version})

    def execute_query(self, query, variables):
        document, errors = shopify_schema.parse_query(query)
        if errors:
            raise errors[0]
        if (cost := shopify_schema.compute_query_cost(document, variables)) > MAX_QUERY_COST:
            raise graphql.GraphQLError(f"Query cost is {cost}", extensions={"code": "MAX_COST_EXCEEDED"})
        (points, updated_at), now = self._bucket, self.clock()
        if updated_at is not None:
            points = min(points + (now - updated_at) * self.restore_rate, MAX_QUERY_COST)
        if points < cost:
            self.throttled_count += 1
            body = {"errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]}
        else:
            points -= cost
            body = self.execute_document(document, variables).formatted
        self._bucket = (points, now)
        status = {
            "maximumAvailable": MAX_QUERY_COST,
            "currentlyAvailable": int(points),
            "restoreRate": self.restore_rate,
        }
        return body | {"extensions": {"cost": {"requestedQueryCost": cost, "throttleStatus": status}}}

    def execute_document(self, document, variables=None):
        return graphql.execute_sync(self.schema, document, variable_values=variables, field_resolver=self.resolve_field)

    def resolve_field(self, parent, info, **arguments):
        self.check_access(info)
        if parent is None:
            self.operations.append(Operation(info.field_name, arguments))
            value = getattr(self, f"resolve_{re.sub('(?=[A-Z])', '_', info.field_name).lower()}")
        else:
            value = parent.get(info.field_name)
        value = value(**arguments) if callable(value) else value
        return build_connection(value, **arguments) if shopify_schema.is_connection(info.return_type) else value

    def check_access(self, info):
        """Enforce the scopes and the protected fields that the schema declares."""
        deny_access = partial(graphql.GraphQLError, extensions={"code": "ACCESS_DENIED"})
        scopes = self.scopes | {scope.replace("write_", "read_") for scope in self.scopes}
        field, result_type = info.parent_type.fields[info.field_name], graphql.get_named_type(info.return_type)
        if shopify_schema.is_connection(result_type):
            result_type = graphql.get_named_type(result_type.fields["nodes"].type)
        required_scopes = [field.extensions.get("scopes"), result_type.extensions.get("scopes")]
        if info.field_name.startswith("metafields") and info.parent_type is self.schema.mutation_type:
            required_scopes = [["write_products"]]  # the schema leaves it to the owner's type
        for alternatives in filter(None, required_scopes):
            if scopes.isdisjoint(alternatives):
                raise deny_access(f"Access denied for {info.field_name} field. Required access: `{alternatives[0]}`.")
        if result_type.name == "Order" and self.protected_data_level < 1:
            raise deny_access("This app is not approved to access the Order object.")
        if field.extensions.get("is_protected") and self.protected_data_level < 2:
            raise deny_access(f"This app is not approved to use the {info.field_name} field.")

    def resolve_bulk_operation_run_query(self, query, **_):
        if message := shopify_schema.find_bulk_query_error(query):
            return {"userErrors": [{"message": message}]}
        result = self.execute_document(shopify_schema.parse_query(query)[0])
        operation = build_node("BulkOperation", len(self.bulk_operations) + 1, status="CREATED")
        if result.errors:
            operation.update(statuses=["FAILED"], errorCode=result.errors[0].extensions.get("code"))
        else:
            rows = flatten_connections(result.data)
            path = f"/bulk/{operation['legacyResourceId']}.jsonl"
            self.routes.setdefault(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
            operation.update(statuses=list(self.bulk_statuses), objectCount=str(len(rows)))
            operation["rootObjectCount"] = str(sum("__parentId" not in row for row in rows))
            operation["result_url"] = self.url + path if rows else None
        self.bulk_operations[operation["id"]] = operation
        return {"bulkOperation": operation, "userErrors": []}

    def resolve_bulk_operation(self, id):
        operation = self.bulk_operations[id]
        if operation["statuses"]:
            operation["status"] = operation["statuses"].pop(0)
        return (
            {"objectCount": "0", "rootObjectCount": "0"}
            | operation
            | {"url": (operation["status"] == "COMPLETED" and operation["result_url"]) or None}
        )


def build_connection(nodes, first=None, after=None, sortKey=None, **_):
    """Return one page. A cursor is the sort key of its node, so a node that changes between pages moves."""
    keyed_nodes = [([index], node) for index, node in enumerate(nodes)]
    if sortKey == "UPDATED_AT":
        keyed_nodes = sorted(([node["updatedAt"], node["id"]], node) for node in nodes)
    remaining = [(key, node) for key, node in keyed_nodes if after is None or key > json.loads(after)]
    edges = [{"cursor": json.dumps(key), "node": node} for key, node in remaining[:first]]
    page_info = {"hasNextPage": len(edges) < len(remaining), "endCursor": edges[-1]["cursor"] if edges else None}
    return {"edges": edges, "nodes": [edge["node"] for edge in edges], "pageInfo": page_info}


def flatten_connections(data):
    """Return the rows of a bulk result. Children follow all parents, since Shopify does not group them."""
    parents, children = [edge["node"] for edge in next(iter(data.values()))["edges"]], []
    for parent in parents:
        for name in [name for name, value in parent.items() if isinstance(value, dict) and "edges" in value]:
            children += [edge["node"] | {"__parentId": parent["id"]} for edge in parent.pop(name)["edges"]]
    return parents + children
