"""The dashboard's queries that select reviews. Each starts from one product or from one aspect's complaints."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from sqlite3 import Connection

from shoprec.records.snapshot import STAR_COUNT_COLUMNS
from shoprec.store.connection import Row, fetch_rows

MIN_FREQUENT_COUNT = 3

PRODUCT_REVIEWS_SQL = """
    products p cross join product_refs using (product_no) cross join review_rows r on r.product_ref = ref_no
    where p.item_id = :item_id
"""
ASPECT_COMPLAINTS_SQL = """
    (
        select distinct review_no from opinions cross join mentions using (opinion_no)
        where aspect = :aspect and :tag in ('', tag) and intensity < 0
    ) cross join review_rows r using (review_no) cross join product_refs on ref_no = r.product_ref
    cross join products p using (product_no) where true
"""
# The mentions in review `r` of the aspects that the run published for its product `p`.
MENTIONS_SQL = """
    mentions m cross join opinions o using (opinion_no)
    cross join item_aspects a on (a.item_id, a.aspect) = (p.item_id, o.aspect) where m.review_no = r.review_no
"""
# As in `item_aspects`, the mean of a review's mentions makes it a complaint or praise.
HAS_OPINION_SQL = f"""exists (
    select 1 from {MENTIONS_SQL} and :aspect in ('', o.aspect) and :tag in ('', o.tag)
    group by o.aspect having not :polarity or avg(m.intensity) * :polarity > 0
)"""


@dataclass(frozen=True)
class ReviewQuery:
    """Selects reviews. An empty field matches any review, but `item_id` or else `aspect` is required."""

    item_id: str = ""
    aspect: str = ""
    tag: str = ""
    polarity: int = 0  # -1 for complaints, 1 for praise

    @property
    def has_opinion_filter(self) -> bool:
        return bool(self.aspect or self.tag or self.polarity)


def find_reviews(connection: Connection, query: ReviewQuery) -> list[tuple[int, int | None]]:
    """Return the number and the rounded stars of each matching review, latest first."""
    sql = f"""
        select r.review_no, cast(round(stars) as integer)
        from {PRODUCT_REVIEWS_SQL if query.item_id else ASPECT_COMPLAINTS_SQL}
            and approved and {HAS_OPINION_SQL if query.has_opinion_filter else "true"}
        order by r.time desc, r.review_no desc
    """
    return connection.execute(sql, asdict(query)).fetchall()


def get_reviews(connection: Connection, review_numbers: Collection[int]) -> list[Row]:
    """Return the reviews in the order of `review_numbers`, each with its `mentions`."""
    sql = f"""
        select
            item_id, p.title, stars, text, datetime(time, 'unixepoch') as time,
            (select user_id from shopper_names n where n.shopper_ref = r.shopper_ref) as user_id,
            (
                select json_group_array(
                    json_object('aspect', o.aspect, 'tag', o.tag, 'intensity', m.intensity, 'quote', m.quote)
                ) from {MENTIONS_SQL} and m.intensity != 0
            ) as mentions
        from json_each(?) j cross join review_rows r on r.review_no = j.value
        cross join product_refs on ref_no = r.product_ref cross join products p using (product_no)
        order by j.key
    """
    reviews = fetch_rows(connection, sql, json.dumps(list(review_numbers)))
    return [review | {"mentions": json.loads(review["mentions"])} for review in reviews]


def get_platform_star_counts(connection: Connection, item_id: str) -> dict[int, int]:
    """Return the platform's own count of each rating, or nothing if the source gave none."""
    sql = f"select {', '.join(STAR_COUNT_COLUMNS)} from products where item_id = ?"
    return {stars: count for stars, count in enumerate(connection.execute(sql, (item_id,)).fetchone(), 1) if count}


def count_published_opinions(connection: Connection, query: ReviewQuery) -> Row:
    """Return the `total` that `item_aspects` gives for `query`, and whether platform tags may be part of it."""
    scope = "item_id = :item_id" if query.item_id else "true"
    sql = f"""
        select
            total(iif(:polarity < 0, complaints, praise)),
            exists (select 1 from {"item_tags where not mined and " + scope if query.item_id else "tag_rows"})
        from item_aspects where {scope} and :aspect in ('', aspect)
    """
    total, has_platform_tags = connection.execute(sql, asdict(query)).fetchone()
    return {"total": int(total), "has_platform_tags": has_platform_tags}


def get_frequent_complaints(connection: Connection, aspect: str, limit: int) -> list[Row]:
    """Return the complaint tags of `aspect` that the most reviews have, with that `count`."""
    sql = """
        select tag, count(distinct review_no) as count
        from opinions o cross join mentions m using (opinion_no) cross join review_rows r using (review_no)
        cross join product_refs on ref_no = r.product_ref cross join products p using (product_no)
        cross join item_aspects a on (a.item_id, a.aspect) = (p.item_id, o.aspect)
        where o.aspect = ? and m.intensity < 0 and approved
        group by tag having count >= ? order by 2 desc, tag limit ?
    """
    return fetch_rows(connection, sql, aspect, MIN_FREQUENT_COUNT, limit)
