"""Check the reasons in a shop's lists against its stored events and products, independently of the models.

    python -m benchmarks.reasons SHOP_DIRECTORY

The shop must have been run with `rules.language = "en"`. The command prints each reason's row count and false count.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from shoprec import Shop

QUERY_COUNT = 200  # per kind of list
RECENT_DAYS = 60
# A second, cruder definition of the words that do not describe a product.
FILLER_WORD = re.compile(r"\d.*|.|sets?|packs?|of|with|and|for|two|three|six|small|medium|large|mini|ml|cm|kg|new")
EVENT_TYPES_BY_VERB = {
    "bought": {"purchase"},
    "reviewed": {"review"},
    "viewed": {"view"},
    "picked": {"purchase", "review"},
    "considered": {"view", "favorite", "cart", "purchase", "review"},
}


class ReasonAuditor:
    """Evaluates the claim of a reason about an item, the item that led to it, and a user."""

    def __init__(self, shop: Shop) -> None:
        self.products = shop.query(
            "select p.*, g.grade from products p left join item_grades g using (item_id)"
        ).set_index("item_id")
        events = shop.query(
            "select user_id, session_id, order_id, item_id, event, time from events where event != 'refund'"
            " union all select user_id, null, null, item_id, 'review', time from reviews"
        )
        events["day"] = (pd.to_datetime(events["time"]) - pd.to_datetime(events["time"]).max()) / pd.Timedelta(days=1)
        events["person"] = events["user_id"].fillna(events["session_id"]).fillna("order " + events["order_id"])
        self.events, self.pins = events, shop.settings.rules.pin
        self.days: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for item, event, person, day in events[["item_id", "event", "person", "day"]].to_numpy():
            self.days[item, event][person].append(day)
        self.orders = events[events["event"] == "purchase"].groupby("item_id")["order_id"].agg(set)

    def get_days(self, item: str, verb: str) -> dict[str, list[float]]:
        """Return, per person, the days of their events with `item` that `verb` covers."""
        days = defaultdict(list)
        for event in EVENT_TYPES_BY_VERB[verb]:
            for person, event_days in self.days[item, event].items():
                days[person] += event_days
        return days

    def has_common_person(self, source: str, item: str, verb: str, user: str = "", *, in_order: bool = False) -> bool:
        earlier, later = self.get_days(source, verb), self.get_days(item, verb)
        people = (earlier.keys() & later.keys()) - {user}
        return any(not in_order or min(earlier[person]) <= max(later[person]) for person in people)

    def has_common_word(self, source: str, item: str) -> bool:
        def extract_words(item_id: str) -> set[str]:
            text = " ".join(self.products.loc[item_id, ["title", "description"]].dropna()).lower()
            words = re.findall(r"[a-z\d]+", text) + re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)
            return {word.removesuffix("s") for word in words if not FILLER_WORD.fullmatch(word)}

        return bool(extract_words(source) & extract_words(item))

    def is_popular(self, item: str, verb: str) -> bool:
        return sum(map(len, self.get_days(item, verb).values())) >= 2 or (self.products["review_count"][item] or 0) >= 2

    def is_true(self, reason: str, item: str, source: str | None, user: str, context: list[str]) -> bool:
        """Evaluate `reason`. `context` holds the items of the query, and is empty for a user's list."""
        verb = next((verb for verb in EVENT_TYPES_BY_VERB if verb in reason), "considered")
        if source and not (source in context or user in self.get_days(source, verb)):
            return False
        sources = [source] if source else context or list(self.events["item_id"][self.events["user_id"] == user])
        product, latest_time = self.products.loc[item], pd.to_datetime(self.events["time"].max())
        pair_claims: dict[str, Callable[[str], bool]] = {
            "Also .* by people": lambda other: self.has_common_person(other, item, verb, user),
            "Others .* along with or after": lambda other: self.has_common_person(
                other, item, verb, user, in_order=True
            ),
            "Others looked at this after": lambda other: self.has_common_person(
                other, item, "considered", in_order=True
            ),
            "Others looked at this along": lambda other: self.has_common_person(other, item, "considered"),
            "Has been ordered with": lambda other: bool(self.orders.get(other, set()) & self.orders.get(item, set())),
            "Similar|Another version": lambda other: self.has_common_word(other, item),
            "From the same category": lambda other: self.products["category"][other] == product["category"],
            "Related to": lambda other: other != item,
        }
        item_claims: dict[str, Callable[[], bool]] = {
            "You have had this": lambda: user in self.get_days(item, "picked"),
            "You showed interest": lambda: item in context or user in self.get_days(item, "considered"),
            "Suits the taste": lambda: bool(self.get_days(item, "considered").keys() - {user}),
            "A best seller": lambda: self.is_popular(item, "bought"),
            "Popular in|Growing in": lambda: self.is_popular(item, "considered"),
            "Recently": lambda: any(max(days) >= -RECENT_DAYS for days in self.get_days(item, verb).values()),
            "Well reviewed": lambda: product["grade"] >= 4.2,
            "New in": lambda: (latest_time - pd.to_datetime(product["launched_at"])).days < RECENT_DAYS,
            "Featured by": lambda: item in self.pins,
            "More from this shop": lambda: not product["delisted"],
        }
        for pattern, is_true_for in pair_claims.items():
            if re.match(pattern, reason):
                return any(map(is_true_for, sources))
        [evaluate_claim] = (claim for pattern, claim in item_claims.items() if re.match(pattern, reason))
        return bool(evaluate_claim())


def audit_reasons(shop: Shop, query_count: int = QUERY_COUNT) -> pd.DataFrame:
    """Request lists of every kind, and return one row per entry: kind, reason, item, source and is_true."""
    auditor, rng = ReasonAuditor(shop), np.random.default_rng(0)

    def generate_queries() -> Iterator[tuple[str, dict[str, object], str, list[str]]]:
        for user in rng.permutation(auditor.events["user_id"].dropna().unique())[:query_count]:
            yield "personal", {"user": user}, user, []
        for item in rng.permutation(auditor.products.index)[:query_count]:
            context = [*rng.choice(auditor.products.index, rng.integers(3)), item]
            yield "similar", {"similar_to": item}, "", [item]
            yield "together", {"bought_with": item}, "", [item]
            yield "basket", {"basket": context}, "", context
            yield "session", {"session": context, "revisits": True}, "", context

    rows = []
    with shop.lookup() as lookup:
        for kind, query, user, context in generate_queries():
            for row in lookup.recommend(**query):  # type: ignore[arg-type]
                if claim := row["reason"] and (row["reason"], row["item_id"], row["because_of"]):
                    rows.append((kind, *claim, auditor.is_true(*claim, user, context)))
    return pd.DataFrame(rows, columns=["kind", "reason", "item", "source", "is_true"])


if __name__ == "__main__":
    audit = audit_reasons(Shop(sys.argv[1]))
    print(audit.groupby(["kind", "reason"])["is_true"].agg(rows="size", false=lambda mask: (~mask).sum()).to_string())
