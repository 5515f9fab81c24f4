"""The `push` command."""

from dataclasses import asdict
from typing import Annotated

import typer

from shoprec.cli.options import OutputFormat, get_shop
from shoprec.cli.output import print_rows, print_stderr, print_stdout

ID_COLUMNS = ("added", "removed", "kept")


def push_lists(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the changes, and send none.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Remove every pushed entry, and keep your own.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Push the top entries, also those that you removed.")] = False,
    output_format: OutputFormat = "table",
) -> None:
    """Write the product lists to WooCommerce or Shopify, keeping the entries chosen by hand."""
    result = get_shop(context).push(dry_run=dry_run, undo=undo, reset=reset)
    rows = list(map(asdict, result.changes))
    if output_format != "json":
        for row in rows:
            row |= {
                name: "; ".join(result.titles.get(entry) or str(entry) for entry in row[name]) for name in ID_COLUMNS
            }
    if output_format != "table" or (dry_run and rows):
        print_rows(rows, ("product_id", "title", "field", *ID_COLUMNS), output_format)
    (print_stdout if output_format == "table" else print_stderr)(result.summary)
    for note in result.notes:
        print_stderr(note)
