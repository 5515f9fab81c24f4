"""Connecting a WooCommerce or a Shopify store."""

from fastapi import Request, Response

from shoprec.export.integrations import PLUGIN_FILE_NAME, build_plugin_zip
from shoprec.messages.actions import STORE_CONNECTED
from shoprec.services.shopify import SCOPES, connect_shopify, render_storefront_file
from shoprec.web.actions.forms import ActionRouter, Form, redirect_with_notice, render_page
from shoprec.web.actions.settings import parse_field
from shoprec.web.navigation import Notice

router = ActionRouter()


@router.get("/woocommerce")
def show_plugin_instructions(request: Request) -> Response:
    """Show what to enter in the plugin, which then connects the store through the API."""
    settings = request.app.state.settings
    context = {
        "server_url": settings.serve.public_url or str(request.base_url).rstrip("/"),
        "token": request.app.state.access.credentials.token,
        "stores": [source.url for source in settings.sources if source.key_env],
    }
    return render_page(request, "woocommerce", context)


@router.get(f"/{PLUGIN_FILE_NAME}")
def download_plugin() -> Response:
    return Response(build_plugin_zip(), media_type="application/zip")


@router.get("/shopify")
def show_shopify_form(request: Request) -> Response:
    settings = request.app.state.settings
    public_url = settings.serve.public_url
    context = {
        "scopes": SCOPES,
        "stores": [source.url for source in settings.sources if source.is_shopify_admin],
        "storefront_files": public_url
        and {name: render_storefront_file(name, public_url) for name in ("section", "pixel")},
    }
    return render_page(request, "shopify", context)


@router.add_action("/shopify")
def connect_shopify_store(request: Request, form: Form) -> Response:
    public_url = parse_field("serve.public_url", form.get_text("public_url"))
    credentials = {name: form.get_text(name) for name in ("client_id", "client_secret", "access_token")}
    store = connect_shopify(request.app.state.shop.folder, form.get_text("store"), public_url=public_url, **credentials)
    request.app.state.tasks.submit_run()
    return redirect_with_notice(request, Notice([STORE_CONNECTED(name=store.name), *store.warnings]))
