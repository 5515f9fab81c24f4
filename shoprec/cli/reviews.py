"""The `product` and `sentiment` commands."""

from pathlib import Path
from typing import Annotated

import typer

from shoprec.cli.options import ItemId, OutputFormat, get_shop
from shoprec.cli.output import format_value, print_json, print_rows, print_stdout
from shoprec.cli.recommend import TABLE_COLUMNS
from shoprec.errors import UsageError
from shoprec.store.connection import Row

MAX_TAGS = 12
MAX_ASPECTS = 10
MAX_RELATED_ITEMS = 5


def show_product(context: typer.Context, item_id: ItemId, output_format: OutputFormat = "table") -> None:
    """Show a product's grade and verdict, what its reviews say, and its lists."""
    item = get_shop(context).product(item_id)
    if output_format == "json":
        print_json(item)
    elif output_format == "csv":
        print_rows([item], [name for name, value in item.items() if not isinstance(value, list)], output_format)
    else:
        _print_item(item)


def show_sentiment(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(show_default=False)] = None,
    file: Annotated[Path | None, typer.Option(metavar="F", help="Read the `text` column of this table.")] = None,
    output_format: OutputFormat = "table",
) -> None:
    """Score a text's intensity from -9 to 9, and show the words that produced it."""
    if file is not None and text is None:
        from shoprec.importer.files import read_texts

        texts = read_texts(file)
    elif text is not None and file is None:
        texts = [text]
    else:
        raise UsageError("Give either a text in quotes, or --file.")
    scores = get_shop(context).sentiment(texts)
    print_rows(scores.to_dict("records"), list(scores.columns), output_format)


def _print_item(item: Row) -> None:
    print_stdout("  ".join(filter(None, (item["item_id"], item["title"]))))
    for names in (("category", "brand", "price", "currency", "url"), ("mark", "intensity", "grade")):
        if fields := [f"{name} {format_value(item[name])}" for name in names if item[name] is not None]:
            print_stdout(", ".join(fields))
    print_stdout(f"Feedback: {item['feedback']}. {item['reason'] or ''}")
    if item["offered"] and item["feedback"] == "negative":
        print_stdout('It is still shown, as with filter.mode = "report" or rules.keep.')
    if not item["offered"]:
        causes = [state for state in ("withheld", "hidden", "delisted") if item[state]]
        if item["in_stock"] == 0:
            causes.append("sold out")
        print_stdout(f"It is in no list: {', '.join(causes)}." if causes else "It is in no list.")
    if item["tags"]:
        print_stdout("\nTags")
        print_rows(item["tags"][:MAX_TAGS], ["tag", "count", "intensity"])
    for aspect in item["aspects"][:MAX_ASPECTS]:
        print_stdout(
            f"\n{aspect['aspect'].capitalize()}: {aspect['praise']:,} praise, {aspect['complaints']:,} complain"
        )
        for quote in item["quotes"]:
            if quote["aspect"] == aspect["aspect"]:
                print_stdout(f"  {'+' if quote['intensity'] > 0 else '-'} {' '.join(quote['quote'].split())}")
    for heading, rows in (("Similar", item["similar"]), ("Bought together", item["bought_together"])):
        if rows:
            print_stdout(f"\n{heading}")
            print_rows(rows[:MAX_RELATED_ITEMS], TABLE_COLUMNS)
