"""The `export` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from shoprec.cli.options import get_shop
from shoprec.cli.output import print_stderr, print_stdout


def export_lists(
    context: typer.Context,
    path: Annotated[Path | None, typer.Argument(help="The file. Default: each of [[exports]] in shoprec.toml.")] = None,
    export_format: Annotated[
        Literal["csv", "json", "sqlite", "woocommerce", "shopify", "mail-merge"] | None,
        typer.Option("--format", help="Default: by the file extension, .csv, .json or .db."),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="recommendations, similar_items, bought_together, popular_items, model_recommendations or"
            " item_grades. Default: the first for CSV, and all for JSON and SQLite.",
        ),
    ] = None,
    n: Annotated[int | None, typer.Option("-n", help="The maximum list length.")] = None,
    orders: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="For a mail merge: an export with addresses. Repeatable."),
    ] = None,
) -> None:
    """Write the lists as CSV, JSON or SQLite, for WooCommerce or Shopify, or for a mail merge."""
    for result in get_shop(context).export(path, format=export_format, table=table, n=n, orders=orders or None):
        print_stdout(f"Wrote {result.path}: {result.rows:,} {'row' if result.rows == 1 else 'rows'}.")
        for note in result.notes:
            print_stderr(note)


def write_wordpress_plugin(
    path: Annotated[Path, typer.Argument(help="The zip file, or the directory for shoprec.zip.")] = Path(),
) -> None:
    """Write the WordPress plugin, which shows the lists in a WooCommerce store."""
    from shoprec.export.integrations import PLUGIN_FILE_NAME, build_plugin_zip

    path = path / PLUGIN_FILE_NAME if path.is_dir() else path
    if path.suffix.lower() != ".zip":
        raise typer.BadParameter("must end in .zip, or be an existing directory", param_hint="PATH")
    path.write_bytes(build_plugin_zip())
    print_stdout(f"Wrote {path}. In WordPress, upload it under Plugins > Add Plugin, then open WooCommerce > shoprec.")
