"""A filtered and paginated list of whole reviews."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from shoprec.store.connection import Row
from shoprec.store.queries import reviews
from shoprec.store.queries.reviews import ReviewQuery
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.pagination import Pagination

PAGE_SIZE = 20
POLARITIES = {"": 0, "complaints": -1, "praise": 1}  # by the `opinion` parameter

ReviewMatches = Sequence[tuple[int, int | None]]


def build_review_list(
    request: PageRequest, item_id: str = "", all_reviews: ReviewMatches = (), aspect: str = ""
) -> Context:
    """Filter `all_reviews` of `item_id` by the `aspect`, `tag`, `opinion` and `stars` parameters.

    Without `item_id`, list the whole shop's complaints about `aspect`.
    """
    connection = request.connection
    params = {
        "aspect": aspect or request.query.get("aspect", ""),
        "tag": request.query.get("tag", ""),
        "opinion": request.get_choice("opinion", *POLARITIES) if item_id else "complaints",
        "stars": request.get_choice("stars", "", *"12345"),
    }
    query = ReviewQuery(item_id, params["aspect"], params["tag"], POLARITIES[params["opinion"]])
    matches = reviews.find_reviews(connection, query) if query.has_opinion_filter else all_reviews
    review_numbers = [number for number, stars in matches if params["stars"] in ("", str(stars))]
    pagination = Pagination(request.query, len(review_numbers), PAGE_SIZE)
    rows = reviews.get_reviews(connection, pagination.select_rows(review_numbers))
    return {
        "reviews": [row | {"segments": _highlight_opinions(row, query)} for row in rows],
        "params": params,
        "match_count": len(matches),
        "star_counts": count_stars(matches),
        "published": reviews.count_published_opinions(connection, query) if query.polarity and not query.tag else None,
        "pagination": pagination,
    }


def count_stars(matches: ReviewMatches) -> Counter[int]:
    return Counter(stars for _, stars in matches if stars)


def split_at_quotes(text: str, quotes: Collection[str]) -> list[str]:
    """Split `text` so that the segments at odd indexes are occurrences of `quotes`. Whitespace may differ."""
    clauses = sorted(
        filter(None, (quote.strip("…").split() for quote in quotes)), key=lambda words: -len("".join(words))
    )
    pattern = "|".join(r"\s+".join(map(re.escape, words)) for words in clauses)
    return re.split(f"({pattern})", text) if clauses else [text]


def _highlight_opinions(review: Row, query: ReviewQuery) -> list[str]:
    """Mark the clauses that made `review` match `query`."""
    quotes = [
        mention["quote"] or ""
        for mention in review["mentions"]
        if query.has_opinion_filter
        and query.aspect in ("", mention["aspect"])
        and query.tag in ("", mention["tag"])
        and mention["intensity"] * query.polarity >= 0
    ]
    return split_at_quotes(review["text"] or "", quotes)
