"""The `shoprec` command. It parses arguments, calls `Shop` and prints the results."""

import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from shoprec.cli import admin, demo, evaluate, export, imports, push, recommend, report, reviews, run, serve, shopify
from shoprec.cli.output import StderrHandler, print_stderr, print_stdout
from shoprec.errors import ShoprecError, UsageError
from shoprec.shop import Shop

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

COMMANDS = {
    "demo": demo.run_demo,
    "init": admin.init_settings,
    "import": imports.import_files,
    "crawl": imports.crawl_sites,
    "run": run.run_job,
    "daemon": run.run_daemon,
    "status": run.show_status,
    "report": report.show_report,
    "recommend": recommend.show_list,
    "product": reviews.show_product,
    "sentiment": reviews.show_sentiment,
    "evaluate": evaluate.evaluate_models,
    "export": export.export_lists,
    "push": push.push_lists,
    "wordpress-plugin": export.write_wordpress_plugin,
    "serve": serve.serve_shop,
    "token": serve.show_token,
    "hide": admin.hide_item,
    "unhide": admin.unhide_item,
    "forget": admin.forget_user,
    "backup": admin.create_backup,
}
for name, command in COMMANDS.items():
    app.command(name)(command)  # type: ignore[type-var]
app.add_typer(shopify.app, name="shopify")


def show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print_stdout(f"shoprec {version('shoprec')}")
        raise typer.Exit


@app.callback()
def select_shop(
    context: typer.Context,
    shop: Annotated[Path, typer.Option(metavar="DIR", help="The shop's directory.", file_okay=False)] = Path(),
    version: Annotated[bool, typer.Option("--version", callback=show_version, help="Show the version.")] = False,
) -> None:
    """Product recommendations for a small shop, in one SQLite file. Start with `shoprec demo`."""
    context.obj = Shop(shop)


def main() -> None:
    """Run the command line. Expected errors are printed without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    logger = logging.getLogger("shoprec")
    logger.addHandler(StderrHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="shoprec")
    except ShoprecError as error:
        print_stderr(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        print_stderr(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Fix that, and try again.")
        sys.exit(1)
