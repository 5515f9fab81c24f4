import os
import subprocess
import sys

import pandas as pd
import pytest

from shoprec.messages.runs import FOREIGN_REVIEWS, FOREIGN_REVIEWS_WITH_CLASSIFIER
from shoprec.pipeline import sentiment
from shoprec.pipeline.sentiment import SentimentStage
from shoprec.records.source import Product, Review
from shoprec.sentiment.learning import train_classifier
from shoprec.store.connection import open_write_connection
from shoprec.store.queries.lookups import get_quotes
from tests.helpers.shops import load_records


def test_parallel_analysis_matches_serial_after_lexicon_edit(monkeypatch, tmp_path):
    monkeypatch.setattr(sentiment, "MIN_REVIEWS_PER_WORKER", 2)
    monkeypatch.setattr(sentiment, "get_thread_count", lambda: 2)
    reviews = pd.DataFrame({"review": range(5), "text": ["质量很好", "blorpy", "slow delivery", "", "blorpy fit"]})
    lexicon_path = tmp_path / "lexicon.csv"
    for polarity, expected_intensity in (1, 7), (2, -7):
        lexicon_path.write_text(f"word,strength,polarity\nblorpy,7,{polarity}\n")
        stage = SentimentStage([lexicon_path], None)
        parallel, serial = stage.analyze_reviews(reviews), stage.analyzer.analyze_reviews(reviews)
        assert parallel.scores.equals(serial.scores)
        assert parallel.mentions.equals(serial.mentions)
        assert parallel.scores["intensity"][1] == expected_intensity


@pytest.mark.skipif(os.name != "posix", reason="workers detect a dead parent only on POSIX")
def test_workers_exit_when_parent_is_killed():
    script = """
import multiprocessing, pandas
from shoprec.pipeline import sentiment_workers
sentiment_workers.IDLE_TIMEOUT_SECONDS = 600
sentiment_workers.analyze_in_parallel([], None, pandas.DataFrame({"review": [1, 2], "text": "good"}), 2)
print(len(multiprocessing.active_children()), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"2"
        process.kill()
        process.communicate(timeout=60)  # the workers inherit stdout, so it reaches EOF only when they exit


@pytest.mark.parametrize(("low_stars", "template"), [(5, FOREIGN_REVIEWS), (1, FOREIGN_REVIEWS_WITH_CLASSIFIER)])
def test_foreign_reviews_produce_coded_warning(shop, low_stars, template):
    texts = [f"{number} {'sehr gut' if number % 2 else 'kaputt'}" for number in range(100)]
    classifier_data = train_classifier(
        (), pd.DataFrame({"review": range(100), "stars": [low_stars, 5] * 50, "text": texts})
    )
    load_records(shop, Review("a", review_id="1", text="Das ist nicht gut"), Review("a", review_id="2", text="Good"))
    with open_write_connection(shop.database) as connection:
        SentimentStage([], None).analyze_pending_reviews(connection)
        [warning] = SentimentStage([], classifier_data).collect_warnings(connection)
    assert (warning.code, warning.params) == (template.code, {"count": 1})


def test_renamed_item_is_analyzed_again(shop):
    reviews = Review("a", review_id="1", text="It is ugly"), Review("b", review_id="2", text="It is ugly")
    counts = []
    for records in (Product("a", title="Doll"), *reviews), (), (Product("a", title="Ugly Doll"),):
        load_records(shop, *records)
        with open_write_connection(shop.database) as connection:
            analyzed_count = SentimentStage([], None).analyze_pending_reviews(connection)
            counts.append((analyzed_count, *connection.execute("select count(*) from mentions").fetchone()))
    assert counts == [(2, 2), (0, 2), (1, 1)]


def test_most_certain_complaint_is_quoted_first(shop):
    texts = "After the move to the new flat last spring one corner of it cracked", "The handle broke"
    load_records(shop, *(Review("a", review_id=text, stars=2, text=text) for text in texts))
    with open_write_connection(shop.database) as connection:
        SentimentStage([], None).analyze_pending_reviews(connection)
        connection.execute("insert into item_aspects values ('a', 'durability', 0, 2, -7)")
        assert [row["quote"] for row in get_quotes(connection, "a", 2)] == list(texts[::-1])
