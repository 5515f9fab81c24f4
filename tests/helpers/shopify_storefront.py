"""A Shopify storefront on loopback. It renders the theme section with Liquid, and runs the pixel in a sandbox."""

import html
import json
import re
from functools import partial
from types import SimpleNamespace

import liquid

from shoprec.services.shopify import render_storefront_file
from tests.helpers.mock_server import MockServer

SCHEMA_PATTERN = re.compile(r"{% schema %}(.*){% endschema %}", re.DOTALL)  # a tag that only Shopify implements
# The page's side of the Customer Privacy API and of the pixel manager, which queues events until the sandbox is ready.
PAGE_SCRIPT = """
let isAllowed = document.cookie.includes("consent=true");
const getPrivacy = () => ({customerPrivacy: {analyticsProcessingAllowed: isAllowed}});
const sandbox = new Promise((resolve) => addEventListener("message", ({data, source, ports}) => {
    if (data.method) return ports[0].postMessage(localStorage[data.method](...data.values));
    source.postMessage({name: "init", ...getPrivacy()}, "*");
    resolve(source);
}));
const publishEvent = async (name, data) =>
    (await sandbox).postMessage({name, data, id: crypto.randomUUID(), ...getPrivacy()}, "*");
function setConsent(value) {
    document.cookie = `consent=${isAllowed = value}; path=/`;
    document.dispatchEvent(new CustomEvent("visitorConsentCollected"));
    return publishEvent("visitorConsentCollected");
}
window.Shopify = {customerPrivacy: {analyticsProcessingAllowed: () => isAllowed}};
"""
# The names that Shopify gives a custom pixel. Storage is the top frame's, and is asynchronous.
SANDBOX_SCRIPT = """
const callbacks = {};
const eventBus = {subscribe(name, callback) { callbacks[name] = callback }};
const callStorage = (method) => (...values) => new Promise((resolve) => {
    const {port1, port2} = new MessageChannel();
    port1.onmessage = ({data}) => resolve(data);
    parent.postMessage({method, values}, "*", [port2]);
});
const storage = Object.fromEntries(["getItem", "setItem", "removeItem"].map((name) => [name, callStorage(name)]));
addEventListener("message", ({data: event}) => {
    if (event.name === "init") runPixel(eventBus, {localStorage: storage}, event, {customerPrivacy: eventBus});
    else callbacks[event.name]?.(event);
});
parent.postMessage({}, "*");
"""


def render_section(public_url, settings=(), **objects):
    """Render the section with its schema's defaults. An undefined variable or filter raises."""
    source = render_storefront_file("section", public_url)
    defaults = {entry["id"]: entry["default"] for entry in json.loads(SCHEMA_PATTERN.search(source)[1])["settings"]}
    template = liquid.Environment(undefined=liquid.StrictUndefined).from_string(SCHEMA_PATTERN.sub("", source))
    return template.render(section={"settings": defaults | dict(settings)}, **objects)


def build_variant(item):
    return {"id": str(item * 10_000), "product": {"id": str(item)}}


class Storefront(MockServer):
    """Serves the products of a `ShopifyStore`. `sections` holds the settings of each section on every page."""

    def __init__(self, store):
        super().__init__()
        self.store, store.storefront_url = store, self.url
        self.public_url, self.sections, self.cart_items = None, [{}], []
        self.market = SimpleNamespace(root="/", currency="USD", locale="en", rate=1)
        self.routes = {"/": partial(self.render_page, "index"), "/cart": partial(self.render_page, "cart")}
        self.routes |= {"/checkouts/1": partial(self.render_page, None), "*": self.serve_product}

    def serve_product(self, request):
        if not (match := re.fullmatch(rf"{self.market.root.rstrip('/')}/products/product-(\d+)(\.js)?", request.path)):
            return ""
        if not match[2]:
            return self.render_page("product", request, int(match[1]))
        product = self.store.products[int(match[1])]
        prices = [round(float(variant["price"]) * 100 * self.market.rate) for variant in product["variants"]]
        return {
            "title": product["title"],
            "available": any(variant["availableForSale"] for variant in product["variants"]),
            "price_min": min(prices),
            "price_max": max(prices),
            "compare_at_price": product.get("compare_at_price"),
            "featured_image": f"{self.url.removeprefix('http:')}/{match[1]}.png?v=1",
        }

    def render_page(self, page_type, _, item=None):
        """Return a page with the pixel. A checkout page has no `page_type`, and no theme."""
        objects = {
            "request": {"page_type": page_type, "design_mode": False, "locale": {"iso_code": self.market.locale}},
            "routes": {"root_url": self.market.root},
            "cart": {
                "currency": {"iso_code": self.market.currency},
                "item_count": len(self.cart_items),
                "items": [{"product_id": cart_item} for cart_item in self.cart_items],
            },
        } | ({"product": {"id": item}} if item else {})
        sections = [render_section(self.public_url, settings, **objects) for settings in self.sections if page_type]
        pixel = render_storefront_file("pixel", self.public_url)
        sandbox = f"<script>function runPixel(analytics, browser, init, api) {{\n{pixel}}}{SANDBOX_SCRIPT}</script>"
        view = f"publishEvent('product_viewed', {json.dumps({'productVariant': build_variant(item)})})" if item else ""
        return f"""<!doctype html><script>{PAGE_SCRIPT}{view}</script>{"".join(sections)}
            <iframe sandbox="allow-scripts allow-forms" srcdoc="{html.escape(sandbox)}"></iframe>"""
