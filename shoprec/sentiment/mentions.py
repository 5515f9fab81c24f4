"""Extract topic mentions: an aspect, a tag, an intensity, a quote and a certainty for each topic in a review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shoprec.lexicon.normalization import IntArray
from shoprec.sentiment.certainty import compute_certainties
from shoprec.sentiment.evidence import MIN_COMPLAINT_CERTAINTY, OTHER_ASPECT, select_topic_opinions
from shoprec.sentiment.grammar.opinion import GRADABLE_SIGNS
from shoprec.sentiment.matcher import SEPARATOR
from shoprec.sentiment.phrases import MAX_DISSATISFIED_STARS, find_phrases
from shoprec.sentiment.profile import REVERSED_POINTS, ShopProfile
from shoprec.sentiment.quotes import cut_quote
from shoprec.sentiment.scoring import MAX_INTENSITY, FloatArray, OpinionBatch

Mention = tuple[int, str, str, float, str, float]
MENTION_DTYPES = {"review": np.int64, "aspect": str, "tag": str, "intensity": float, "quote": str, "certainty": float}

LEARNED_INTENSITY = -4.0  # of a complaint that the shop's stars taught
TRUNCATION_POINTS = -2.0  # a quote that is not a whole clause is shown last


@dataclass(frozen=True)
class TextContext:
    """What is known about each text of a batch besides its words."""

    reviews: IntArray
    intensities: FloatArray
    stars: FloatArray  # NaN if unrated
    groups: Sequence[str]


def extract_mentions(batch: OpinionBatch, context: TextContext, profile: ShopProfile) -> list[Mention]:
    """Return one mention per review and topic: the most certain opinion in the last text that has the topic."""
    shop_points = profile.get_points(batch, context.groups)
    is_reversed = shop_points == REVERSED_POINTS
    certainties = compute_certainties(batch, context.intensities, context.stars) + shop_points
    reviews, clause_indices = context.reviews[batch.text_indices].tolist(), batch.clause_indices.tolist()
    intensities = batch.values.clip(-MAX_INTENSITY, MAX_INTENSITY).tolist()

    # By review and topic: aspect, tag, intensity, certainty, clause index, and the term to quote.
    entries: dict[tuple[int, str], tuple[str, str, float, float, int, str]] = {}
    covered_clauses = set()
    for index, topic, certainty in select_topic_opinions(batch, certainties, set(profile.rare_tags.tolist())):
        if not is_reversed[index]:
            tag, term = topic.praise if intensities[index] > 0 else topic.complaint, batch.opinions[index].terms[-1]
            entry = topic.aspect, tag, intensities[index], certainty, clause_indices[index], term.word
            entries[reviews[index], topic.praise] = entry
            if topic.aspect != "overall":
                covered_clauses.add(clause_indices[index])

    is_dissatisfied = (context.stars <= MAX_DISSATISFIED_STARS) | (np.isnan(context.stars) & (context.intensities < 0))
    reversed_terms = [
        (clause_indices[index], _get_wording(batch, index)) for index in np.flatnonzero(is_reversed).tolist()
    ]
    for clause_index, phrase in [*reversed_terms, *find_phrases(batch, profile.phrases.tolist())]:
        text_index = batch.clauses.text_indices[clause_index]
        if is_dissatisfied[text_index] and clause_index not in covered_clauses:
            entry = OTHER_ASPECT, phrase, LEARNED_INTENSITY, MIN_COMPLAINT_CERTAINTY, clause_index, phrase
            entries.setdefault((int(context.reviews[text_index]), phrase), entry)
            covered_clauses.add(clause_index)

    text = batch.joined_text
    spans = np.c_[batch.clauses.spans, batch.clauses.sentence_spans][[entry[4] for entry in entries.values()]].tolist()
    mentions = []
    for ((review, _), (aspect, tag, intensity, certainty, _, word)), span in zip(entries.items(), spans, strict=True):
        start, end, sentence_start, sentence_end = span
        quote = cut_quote(text[start:end], text[sentence_start:sentence_end], word)
        mentions.append((review, aspect, tag, intensity, quote, certainty + TRUNCATION_POINTS * ("…" in quote)))
    return mentions


def build_mention_frame(mentions: list[Mention]) -> pd.DataFrame:
    columns = zip(*mentions, strict=True) if mentions else [()] * len(MENTION_DTYPES)
    named_columns = zip(MENTION_DTYPES, columns, strict=True)
    return pd.DataFrame({name: pd.Series(values, dtype=MENTION_DTYPES[name]) for name, values in named_columns})


def _get_wording(batch: OpinionBatch, index: int) -> str:
    """Return the opinion at `index` as written, from its negation or Chinese noun to its term: "no noise", 声音很小."""
    opinion, text = batch.opinions[index], batch.parsed_text
    first = opinion.terms[0] if opinion.is_negated else opinion.terms[-1]
    if opinion.noun and first.role in GRADABLE_SIGNS and not first.word.isascii():
        first = opinion.noun
    start = text.rfind(first.word.split()[0], batch.parsed_spans[index, 0], opinion.end)
    return " ".join(
        text[start if 0 <= start < opinion.offset else opinion.offset : opinion.end].replace(SEPARATOR, "").split()
    )
