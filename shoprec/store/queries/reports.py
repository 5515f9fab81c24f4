"""The dashboard's shop-wide figures."""

import json
from sqlite3 import Connection

from shoprec.store.connection import Row, fetch_rows, fetch_value
from shoprec.store.queries.products import GRADED_PRODUCTS_SQL, PRODUCT_STATE_SQL


def get_coverage_counts(connection: Connection) -> dict[str, int]:
    """Count the listed products: eligible ones by `reach`, those added since the run as "new", and others by state.

    "delisted" counts only the products that have left the published lists for that reason.
    """
    sql = f"""
        select coalesce(reach, iif(feedback is null, 'new', {PRODUCT_STATE_SQL})), count(*)
        from {GRADED_PRODUCTS_SQL} left join eligible_items e on e.product_no = p.product_no
        where not delisted or p.product_no in (select product_no from suspended_eligible_items) group by 1
    """
    return dict(connection.execute(sql))


def count_sessions(connection: Connection) -> int:
    return int(fetch_value(connection, "select count(*) from session_refs"))


def get_quality_history(connection: Connection, limit: int) -> list[Row]:
    """Return the model and baseline NDCG of the latest `limit` measured runs, oldest first."""
    sql = "select started_at, ndcg, best_sellers_ndcg from runs where ndcg is not null order by run_id desc limit ?"
    return fetch_rows(connection, sql, limit)[::-1]


def get_run_stages(connection: Connection, run_id: int) -> list[Row]:
    sql = "select stage, seconds, status, counts from run_stages where run_id = ? order by rowid"
    return [stage | {"counts": json.loads(stage["counts"])} for stage in fetch_rows(connection, sql, run_id)]


def get_marks_and_intensities(connection: Connection, limit: int) -> list[Row]:
    """Select overrated products, then negative ones, then the most mentioned.

    The rows are returned in reverse, so that a chart draws the most important ones on top.
    """
    sql = f"""
        select item_id, title, g.mark, intensity, feedback, overrated as is_overrated
        from {GRADED_PRODUCTS_SQL} where g.mark is not null and intensity is not null and not delisted
        order by is_overrated desc, feedback = 'negative' desc,
            (select sum(praise + complaints) from item_aspects a where a.item_id = p.item_id) desc
        limit ?
    """
    return fetch_rows(connection, sql, limit)[::-1]


def get_aspect_totals(connection: Connection, limit: int) -> list[Row]:
    """Sum mentions over all products, for the `limit` aspects with the most complaints."""
    sql = """
        select aspect, sum(praise) as praise, sum(complaints) as complaints from item_aspects
        where aspect != 'overall' group by aspect having sum(complaints) order by 3 desc, 2 desc limit ?
    """
    return fetch_rows(connection, sql, limit)


def get_complaint_tags(connection: Connection, item_id: str, limit: int) -> list[Row]:
    sql = "select * from item_tags where item_id = ? and intensity < 0 order by count desc limit ?"
    return fetch_rows(connection, sql, item_id, limit)


def get_products_by_complaints(connection: Connection, aspect: str, limit: int) -> list[Row]:
    """Return the products with the most complaints about `aspect`."""
    sql = """
        select item_id, praise, complaints from item_aspects join products using (item_id)
        where aspect = ? and complaints order by complaints desc, praise limit ?
    """
    return fetch_rows(connection, sql, aspect, limit)
