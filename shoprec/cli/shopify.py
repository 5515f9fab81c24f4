"""The `shopify` commands."""

from typing import Annotated, Literal

import typer

from shoprec.cli.options import get_shop
from shoprec.cli.output import print_stderr, print_stdout

app = typer.Typer(no_args_is_help=True, help="Connect a Shopify store, and print its theme section and pixel.")


@app.command("connect")
def connect_store(
    context: typer.Context,
    store: Annotated[str, typer.Argument(help="The store's address, as NAME.myshopify.com.")],
    client_id: Annotated[str | None, typer.Option(metavar="ID", help="The app's client ID. Default: ask.")] = None,
    has_access_token: Annotated[
        bool, typer.Option("--access-token", help="Ask for the token of an app that was created in the store's admin.")
    ] = False,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="shoprec's https address, for webhooks and the storefront."),
    ] = None,
) -> None:
    """Ask for an app's credentials, check them, and add the store as a source."""
    from shoprec.services.shopify import connect_shopify, parse_store_url

    url, access_token = parse_store_url(store), None
    if has_access_token:
        access_token = typer.prompt("Admin API access token", hide_input=True)
        secret = typer.prompt("API secret key, for webhooks (optional)", "", hide_input=True, show_default=False)
    else:
        client_id = client_id or typer.prompt("Client ID")
        secret = typer.prompt("Client secret", hide_input=True)
    connection = connect_shopify(
        get_shop(context).folder,
        url,
        client_id=client_id,
        client_secret=secret,
        access_token=access_token,
        public_url=public_url,
    )
    print_stdout(f"Connected {connection.name} ({connection.url}). Use `shoprec run` to read it and build the lists.")
    for warning in connection.warnings:
        print_stderr(warning)


@app.command("section")
def show_section(context: typer.Context) -> None:
    """Print the theme section, to save as sections/shoprec.liquid."""
    _print_storefront_file(context, "section")


@app.command("pixel")
def show_pixel(context: typer.Context) -> None:
    """Print the custom pixel, to paste under Settings > Customer events."""
    _print_storefront_file(context, "pixel")


def _print_storefront_file(context: typer.Context, name: Literal["section", "pixel"]) -> None:
    from shoprec.services.shopify import render_storefront_file

    settings = get_shop(context).settings.serve
    typer.echo(render_storefront_file(name, settings.public_url), nl=False)
    if not settings.origins:
        print_stderr(f"The {name} works once the store's address, such as https://shop.example, is in serve.origins.")
