"""Reads review texts for the sentiment stage and stores its results."""

import json
import zlib
from collections.abc import Iterator
from sqlite3 import Connection

import pandas as pd

from shoprec.records.results import SentimentResults
from shoprec.store.bulk import fetch_frame, insert_columns
from shoprec.store.connection import begin_transaction, fetch_column, fetch_value, get_metadata, set_metadata

REVIEWS_PER_BATCH = 100_000
HAS_TEXT_SQL = "approved and text != ''"


def count_review_texts(connection: Connection) -> tuple[int, int]:
    """Count the approved reviews that have text, and those of them that also have stars."""
    text_count, rated_count = connection.execute(
        f"select count(*), count(stars) from review_rows where {HAS_TEXT_SQL}"
    ).fetchone()
    return text_count, rated_count


def count_foreign_reviews(connection: Connection) -> int:
    sql = "select count(*) from review_sentiments join review_rows using (review_no) where is_foreign and approved"
    return int(fetch_value(connection, sql))


def get_review_texts(connection: Connection, clauses: str = "") -> pd.DataFrame:
    """Return the approved reviews that have text, with their items' names. `clauses` continues the where clause."""
    sql = f"""
        select review_no, stars, text, coalesce(p.title, ''), coalesce(p.category, '')
        from review_rows left join product_refs on ref_no = product_ref left join products p using (product_no)
        where {HAS_TEXT_SQL} {clauses}
    """
    return fetch_frame(connection, sql, review=int, stars=float, text=str, title=str, category=str)


def delete_renamed_results(connection: Connection) -> None:
    """Delete the stored results of the reviews whose item's title or category has changed since their analysis."""
    sql = """
        select ref_no, coalesce(p.title, '') || char(10) || coalesce(p.category, ''), checksum
        from product_refs join products p using (product_no) left join analyzed_names on product_ref = ref_no
        where exists (select 1 from review_rows r where r.product_ref = ref_no)
    """
    with begin_transaction(connection):
        checksums = {
            product_ref: checksum
            for product_ref, name, stored_checksum in connection.execute(sql)
            if (checksum := zlib.crc32(name.encode())) != stored_checksum
        }
        reviews_sql = "select review_no from review_rows where product_ref in (select value from json_each(?))"
        for table in ("review_sentiments", "mentions"):
            connection.execute(f"delete from {table} where review_no in ({reviews_sql})", (json.dumps([*checksums]),))
        connection.executemany("insert or replace into analyzed_names values (?, ?)", checksums.items())


def set_analyzer_fingerprint(connection: Connection, fingerprint: str, classifier: bytes | None) -> None:
    """Store `fingerprint` and the serialized `classifier`. A changed fingerprint deletes all stored results."""
    if fingerprint != get_metadata(connection, "reader"):
        with begin_transaction(connection):
            for table in ("review_sentiments", "mentions", "opinions"):
                connection.execute(f"delete from {table}")
            set_metadata(connection, "reader", fingerprint)
            set_metadata(connection, "learned", classifier)


def iter_pending_reviews(connection: Connection) -> Iterator[pd.DataFrame]:
    """Yield batches of the reviews that have no stored result."""
    last_review_number = 0
    while True:
        clauses = f"""
            and review_no > {last_review_number} and review_no not in (select review_no from review_sentiments)
            order by review_no limit {REVIEWS_PER_BATCH}
        """
        batch = get_review_texts(connection, clauses)
        if batch.empty:
            return
        yield batch
        last_review_number = batch["review"].iloc[-1]


def save_results(connection: Connection, results: SentimentResults) -> None:
    """Store `results`, except those of reviews that `forget` deleted during the analysis."""
    with begin_transaction(connection):
        bounds = int(results.scores["review"].min()), int(results.scores["review"].max())
        existing_reviews = fetch_column(
            connection, "select review_no from review_rows where review_no between ? and ?", *bounds
        )
        scores, mentions = (rows[rows["review"].isin(existing_reviews)] for rows in (results.scores, results.mentions))
        insert_columns(
            connection,
            "review_sentiments",
            {"review_no": scores["review"], "intensity": scores["intensity"], "is_foreign": scores["foreign"]},
        )

        aspect_tags = mentions[["aspect", "tag"]].astype(str)
        connection.executemany(
            "insert or ignore into opinions (aspect, tag) values (?, ?)",
            aspect_tags.drop_duplicates().to_numpy().tolist(),
        )
        opinions = fetch_frame(connection, "select * from opinions", opinion_no=int, aspect=str, tag=str)
        mention_columns = {
            "review_no": mentions["review"],
            "opinion_no": aspect_tags.merge(opinions, how="left")["opinion_no"],
            "intensity": mentions["intensity"],
            "quote": mentions["quote"],
            "certainty": mentions["certainty"],
        }
        insert_columns(connection, "mentions", mention_columns)
