"""The `serve` and `token` commands."""

from typing import Annotated

import typer

from shoprec.cli.options import get_shop
from shoprec.cli.output import print_stderr, print_stdout


def serve_shop(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: serve.host, which is 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: serve.port, which is 8000. 0 takes a free one.")
    ] = None,
    no_schedule: Annotated[
        bool, typer.Option("--no-schedule", help="Leave the scheduled runs to another program, such as cron.")
    ] = False,
) -> None:
    """Serve the dashboard and the JSON API, run the schedule, and print a login link."""
    from shoprec.web.server import run_server

    run_server(get_shop(context), host, port, run_schedule=not no_schedule)


def show_token(
    context: typer.Context,
    webhook: Annotated[
        bool, typer.Option("--webhook", help="Print the secret for WooCommerce's webhooks instead.")
    ] = False,
) -> None:
    """Print the token for the API and the dashboard: $SHOPREC_TOKEN, or else the generated one."""
    from shoprec.services.webhooks import get_webhook_secret
    from shoprec.web.credentials import Credentials

    shop = get_shop(context)
    if not shop.database.exists():
        print_stderr(
            f"There is no shop in {shop.folder} yet. For another shop's token, name its directory with --shop."
        )
    print_stdout(
        get_webhook_secret(shop.folder) if webhook else Credentials.from_environment(shop.database.parent).token
    )
