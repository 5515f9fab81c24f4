"""Time each read operation through each interface: `python -m benchmarks.interfaces SHOP_DIRECTORY...`.

The shops must have been run, and are not modified. `python -m benchmarks.scale --keep DIRECTORY` creates some.
"""

import re
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pandas as pd

from benchmarks.process import build_command, measure_command
from benchmarks.serving import TOKEN, open_connection, start_server
from shoprec import Shop
from shoprec.store.queries.products import SORT_KEYS

REVIEW_TEXT = "物流很快，但是用了两天就坏了"
RECIPE_PATTERN = re.compile(r"^### ([^\n]+)\n(?:(?!^###).)*?```sql\n(.*?)```", re.DOTALL | re.MULTILINE)
PAGES_WITHOUT_PARAMETERS = ("revenue", "products", "reviews", "complaints", "shoppers", "data", "runs", "settings")
LAST_PAGE = 10**6  # a page past the end is the last one
MAX_ROUNDS, TIME_BUDGET_SECONDS = 9, 2

Timings = Iterator[tuple[str, float]]


def measure_median_seconds(call: Callable[[], object]) -> float:
    """Return the median duration of `call`, repeated until `MAX_ROUNDS` or `TIME_BUDGET_SECONDS` is reached."""
    seconds: list[float] = []
    while len(seconds) < MAX_ROUNDS and sum(seconds) < TIME_BUDGET_SECONDS:
        start_time = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start_time)
    return median(seconds)


def time_command_line(shop: Shop, user: str, item: str, other_item: str) -> Timings:
    with TemporaryDirectory() as output_directory:
        commands = {
            "list": ["recommend", "--user", user],
            "basket": ["recommend", "--basket", item, other_item],
            "product": ["product", item],
            "status": ["status"],
            "sentiment": ["sentiment", REVIEW_TEXT],
            **{
                f"export {suffix}": ["export", f"{output_directory}/lists.{suffix}"] for suffix in ("csv", "json", "db")
            },
            "backup": ["backup", f"{output_directory}/backup.db"],
            "evaluate item-cf": ["evaluate", "--model", "item-cf"],
        }
        for name, arguments in commands.items():
            yield name, measure_command(build_command(shop.folder, *arguments))[0]


def time_python(shop: Shop, user: str, item: str, other_item: str) -> Timings:
    yield "list", measure_median_seconds(lambda: shop.recommend(user))
    yield "basket", measure_median_seconds(lambda: shop.recommend(basket=[item, other_item]))
    yield "product", measure_median_seconds(lambda: shop.product(item))
    yield "status", measure_median_seconds(shop.status)
    yield "sentiment", measure_median_seconds(lambda: shop.sentiment(REVIEW_TEXT))


def time_http(shop: Shop, user: str, item: str, other_item: str) -> Timings:
    requests = {
        "list": ("api/recommendations", {"user": user}),
        "basket": ("api/basket", {"item": [item, other_item]}),
        "product": ("api/product", {"item": item}),
        "overview page": ("", {}),
        **{f"{page} page": (page, {}) for page in PAGES_WITHOUT_PARAMETERS},
        "product page": ("product", {"id": item}),
        "shopper page": ("shopper", {"id": user}),
        "search page": ("search", {"q": item}),
        "search page, common text": ("search", {"q": item[:2]}),
        **{f"products by {name}": ("products", {"sort": name}) for name in SORT_KEYS},
        "products, last page": ("products", {"page": LAST_PAGE}),
        "product's complaints": ("product", {"id": item, "opinion": "complaints"}),
        "product's reviews, last page": ("product", {"id": item, "page": LAST_PAGE}),
        "shopper's history, last page": ("shopper", {"id": user, "page": LAST_PAGE}),
        "preview page": ("preview", {"item": item}),
        **{
            f"{name} preview": ("preview", {"list": name, "item": [item, other_item]}) for name in ("basket", "session")
        },
    }

    def fetch_path(port: int, path: str) -> None:
        with open_connection(port) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
            response = connection.getresponse()
            response.read()
        if response.status != 200:
            raise RuntimeError(f"GET {path} returned status {response.status}, expected 200.")

    with start_server(*build_command(shop.folder, "serve", "--no-schedule")) as (port, _):
        for name, (path, query) in requests.items():
            yield name, measure_median_seconds(partial(fetch_path, port, f"/{path}?{urlencode(query, doseq=True)}"))


def time_sql(shop: Shop, user: str, item: str, other_item: str) -> Timings:
    page = (Path(__file__).parents[1] / "docs" / "tables.md").read_text(encoding="utf-8")
    parameters = {"user": user, "item": item}
    with closing(sqlite3.connect(f"{shop.database.as_uri()}?mode=ro", uri=True)) as connection:
        for name, query in RECIPE_PATTERN.findall(page):
            yield name, measure_median_seconds(lambda sql=query: connection.execute(sql, parameters).fetchall())


def time_interfaces(shop: Shop) -> dict[tuple[str, str], float]:
    """Return milliseconds for the slowest case: the most active user and the most popular items."""
    activity_sql = "select user_id from events union all select user_id from reviews"
    top_user_sql = f"select user_id from ({activity_sql}) group by 1 order by count(user_id) desc limit 1"
    user = shop.query(top_user_sql).iloc[0, 0]
    ids = user, *shop.recommend(popular=True, n=2)["item_id"]
    return {
        (interface.__name__.removeprefix("time_"), name): 1000 * seconds
        for interface in (time_command_line, time_python, time_http, time_sql)
        for name, seconds in interface(shop, *ids)
    }


if __name__ == "__main__":
    directories = sys.argv[1:] or sys.exit(__doc__)
    table = pd.DataFrame({Path(directory).name: time_interfaces(Shop(directory)) for directory in directories})
    print(f"Milliseconds\n{table.to_string(float_format='{:,.1f}'.format)}")
