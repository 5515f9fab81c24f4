import re

from starlette.applications import Starlette
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from tests.helpers.storefront import (
    MARKUP,
    TOKEN,
    build_app,
    host_app,
)


def test_login_search_and_logout_work_under_a_path_prefix(page, sample_shop):
    with host_app(Starlette(routes=[Mount("/recs", build_app(sample_shop))])) as client:

        def submit_form(field_name, text):
            page.fill(f"[name={field_name}]", text)
            with page.expect_navigation():
                page.press(f"[name={field_name}]", "Enter")

        page.goto(f"{client.url}/recs/product?id=tea-07")
        submit_form("token", "wrong")
        assert page.inner_text("[role=alert]") == "That is not the token."
        submit_form("token", TOKEN)
        assert page.inner_text("h1") == MARKUP
        page.click(".language-switch")
        page.wait_for_selector("html[lang=zh-Hans]")
        submit_form("q", "u002@example.com")
        page.click("#shoppers .item-link")
        page.wait_for_url(f"{client.url}/recs/shopper?id=u002")
        assert page.inner_text("h1") == "顾客 u002"
        page.goto(f"{client.url}/recs/preview")
        assert f'src="{client.url}/recs/static/strip.js"' in page.input_value("#snippet textarea")
        page.click("footer button")
        page.wait_for_selector("[name=token]")


def test_shopify_snippet_renders_only_available_products(page, sample_shop, tmp_path):
    sample_shop.export(tmp_path / "lists.json", format="shopify")
    similar_ids = [item for item in sample_shop.recommend(similar_to="cat-01")["item_id"] if item.startswith("cat")]
    liquid_values = {
        "'lists.json'": "/lists.json",
        "list": "similar",
        "product.handle": "cat-01",
        "routes.root_url": "/",
        "cart.currency.iso_code": "EUR",
        "heading": "You may also like",
    }
    snippet = (tmp_path / "lists.liquid").read_text("utf-8").partition("{% endcomment %}")[2]
    html = re.sub(r"{{ (\S+) .*?}}", lambda match: liquid_values[match[1]], snippet)

    def serve_product(request):
        handle = request.path_params["handle"]
        card = {"handle": handle, "title": f"<b>{handle}", "price": 1250, "available": handle in similar_ids[2:]}
        return Response(status_code=404) if handle == similar_ids[0] else JSONResponse(card)

    routes = [
        Route("/", lambda _: HTMLResponse(html)),
        Route("/lists.json", lambda _: FileResponse(tmp_path / "lists.json")),
        Route("/products/{handle}.js", serve_product),
    ]
    with host_app(Starlette(routes=routes)) as storefront:
        page.goto(storefront.url)
        page.wait_for_selector("section")
        assert page.locator("a").all_inner_texts() == [f"<b>{handle}\n€12.50" for handle in similar_ids[2:]]
