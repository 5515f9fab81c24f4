"""The API's endpoints, in one router per access level.

List endpoints are coroutines, so that they use the event loop's connection without a thread switch. They return a
serialized `Response`, so FastAPI uses `response_model` only for the OpenAPI document and does not validate it again.
"""

from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from pydantic_core import to_json

from shoprec.serving.lookup import NoListsError
from shoprec.store.runs import get_published_run
from shoprec.web.api import schemas
from shoprec.web.api.database import DatabaseReader
from shoprec.web.api.dispatch import DirectCorsRoute, DirectRoute
from shoprec.web.api.errors import ERROR_RESPONSES
from shoprec.web.auth import require_owner, require_owner_or_origin

owner_router = APIRouter(
    prefix="/api", route_class=DirectRoute, dependencies=[Depends(require_owner)], responses=ERROR_RESPONSES
)
storefront_router = APIRouter(
    prefix="/api",
    route_class=DirectCorsRoute,
    dependencies=[Depends(require_owner_or_origin)],
    responses=ERROR_RESPONSES,
)
health_router = APIRouter(responses={503: ERROR_RESPONSES[503]})


def _describe_operation(
    operation_id: str,
    query_model: type[schemas.QueryModel],
    response_model: type[BaseModel] = schemas.ItemList,
    is_public: bool = False,
) -> dict[str, Any]:
    """Return the route options that document an endpoint. `is_public` documents the token as optional."""
    openapi_extra = {"parameters": query_model.describe_parameters(), "security": [{}] if is_public else []}
    return {"operation_id": operation_id, "response_model": response_model, "openapi_extra": openapi_extra}


@owner_router.get("/recommendations", **_describe_operation("recommendations", schemas.UserListQuery))
async def get_recommendations(request: Request) -> Response:
    """Return a shopper's list, with their latest events. One without any gets the popular products as the fallback."""
    query = schemas.UserListQuery.from_request(request)
    return _serve_list(request, query, user=query.user, model=query.model, session=query.item)


@storefront_router.get("/similar", **_describe_operation("similar", schemas.ItemListQuery, is_public=True))
async def get_similar_items(request: Request) -> Response:
    """Return substitutes for a product."""
    query = schemas.ItemListQuery.from_request(request)
    return _serve_list(request, query, similar_to=query.item)


@storefront_router.get(
    "/bought-together", **_describe_operation("bought_together", schemas.ItemListQuery, is_public=True)
)
async def get_bought_together(request: Request) -> Response:
    """Return the products that are ordered with a product. The list may be shorter than `n`."""
    query = schemas.ItemListQuery.from_request(request)
    return _serve_list(request, query, bought_with=query.item)


@storefront_router.get("/basket", **_describe_operation("basket", schemas.BasketQuery, is_public=True))
async def get_basket_items(request: Request) -> Response:
    """Return products that complement a basket. Unrecognized products are ignored and listed in `unknown`."""
    query = schemas.BasketQuery.from_request(request)
    return _serve_list(request, query, basket=query.item)


@storefront_router.get("/session", **_describe_operation("session", schemas.SessionQuery, is_public=True))
async def get_session_items(request: Request) -> Response:
    """Return what a visitor views or buys next. Unrecognized products are ignored and listed in `unknown`."""
    query = schemas.SessionQuery.from_request(request)
    return _serve_list(request, query, session=query.item, revisits=query.revisits)


@storefront_router.get("/popular", **_describe_operation("popular", schemas.ListQuery, is_public=True))
async def get_popular_items(request: Request) -> Response:
    """Return the current best sellers."""
    query = schemas.ListQuery.from_request(request)
    return _serve_list(request, query, popular=True)


@owner_router.get("/product", **_describe_operation("product", schemas.ItemQuery, schemas.Product))
async def get_product(request: Request) -> Response:
    """Return a product's grade, verdict, review analysis and lists."""
    query = schemas.ItemQuery.from_request(request)
    with request.app.state.reader.open_lookup() as lookup:
        item_id = lookup.resolve_item_id(query.item)
    # Selecting quotes is linear in the product's review count, so it must not block the event loop.
    item = await run_in_threadpool(request.app.state.shop.product, item_id)
    return Response(to_json(item), media_type="application/json")


@health_router.get("/health", operation_id="health")
async def get_health(request: Request) -> schemas.Health:
    """Return the id and time of the last published run."""
    with request.app.state.reader.open_transaction() as connection:
        run = get_published_run(connection)
    if run is None:
        raise NoListsError
    published_at = run["finished_at"].replace(" ", "T") + "Z"
    return schemas.Health(status="ok", run_id=run["run_id"], published_at=published_at)


def _serve_list(request: Request, query: schemas.ListQuery, **selector: Any) -> Response:
    """Look up the list that `selector` identifies, as keyword arguments of `Lookup.get_list`."""
    reader: DatabaseReader = request.app.state.reader
    reader.begin_shared_transaction()
    with reader.open_lookup() as lookup:
        result = lookup.get_list(
            n=query.n, category=query.category, exclude=query.exclude, visitor=query.visitor, **selector
        )
        return Response(
            lookup.formatter.encode_response(result, lookup.get_group(query.visitor)), media_type="application/json"
        )
