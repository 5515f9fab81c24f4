"""Aggregate opinions per item into comment tags and aspect summaries."""

import numpy as np
import pandas as pd

from shoprec.records.snapshot import DataSnapshot
from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.evidence import MIN_VERDICT_CERTAINTY, select_topic_opinions
from shoprec.sentiment.relevance import filter_relevant_mentions

DEFAULT_TAG_STRENGTH = 5.0  # for a tag with a platform polarity that the lexicon does not confirm


def summarize_opinions(snapshot: DataSnapshot, analyzer: SentimentAnalyzer) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the frames `Grades.tags` and `Grades.aspects`. Tags are mined only for items without platform tags."""
    platform_tags = _score_platform_tags(snapshot.tags, analyzer)
    mentions = snapshot.mentions.merge(snapshot.reviews[["review", "item"]], on="review")
    mentions = filter_relevant_mentions(mentions[mentions["item"] >= 0], snapshot.items)

    tag_groups = mentions[~mentions["item"].isin(platform_tags["item"])].groupby(["item", "tag"], observed=True)
    mined_tags = tag_groups["intensity"].agg(count="size", intensity="mean").reset_index().astype({"tag": str})
    tags = pd.concat(
        [platform_tags.drop(columns="aspect").assign(mined=False), mined_tags.assign(mined=True)], ignore_index=True
    )

    # A review counts once per aspect.
    reviews = mentions.groupby(["item", "aspect", "review"], observed=True)["intensity"].mean().reset_index()
    totals = pd.concat([_sum_by_aspect(reviews.assign(count=1)), _sum_by_aspect(platform_tags.dropna())])
    # Platform tags and mentions describe the same reviews, so take their maximum instead of their sum.
    totals = totals.groupby(["item", "aspect"]).max()
    aspects = totals[["praise", "complaints"]].assign(
        intensity=(totals["positive_sum"] - totals["negative_sum"]) / (totals["praise"] + totals["complaints"])
    )
    return tags.astype({"item": int, "count": int}), aspects.reset_index().astype({"item": int})


def _score_platform_tags(tags: pd.DataFrame, analyzer: SentimentAnalyzer) -> pd.DataFrame:
    """Add each tag's intensity and aspect from the lexicon. A nonzero platform polarity determines the sign."""
    if tags.empty:  # loading the lexicon is slow
        return tags[["item", "tag", "count"]].astype({"tag": str}).assign(intensity=0.0, aspect=None)
    tag_codes, unique_tags = pd.factorize(tags["tag"])
    batch = analyzer.extract_opinions(unique_tags.tolist())
    lexicon_intensity = batch.compute_intensities()[tag_codes]
    # A tag is always a verdict on the item, so every opinion in it is certain.
    opinions = select_topic_opinions(batch, MIN_VERDICT_CERTAINTY + abs(batch.values))
    aspect_by_code = {batch.text_indices[index]: topic.aspect for index, topic, _ in opinions}
    aspects = np.array([aspect_by_code.get(code) for code in range(len(unique_tags))], dtype=object)[tag_codes]
    polarity = tags["polarity"].to_numpy(dtype=float)
    is_consistent = (polarity == 0) | (lexicon_intensity * polarity > 0)
    intensity = np.where(is_consistent, lexicon_intensity, polarity * DEFAULT_TAG_STRENGTH)
    return tags[["item", "tag", "count"]].astype({"tag": str}).assign(intensity=intensity, aspect=aspects)


def _sum_by_aspect(opinions: pd.DataFrame) -> pd.DataFrame:
    opinions = opinions[(opinions["intensity"] != 0) & (opinions["count"] > 0)]
    count, intensity = opinions["count"].astype(int), opinions["intensity"].astype(float)
    contributions = opinions[["item", "aspect"]].assign(
        praise=count * (intensity > 0),
        complaints=count * (intensity < 0),
        positive_sum=count * intensity.clip(lower=0),
        negative_sum=count * -intensity.clip(upper=0),
    )
    return contributions.groupby(["item", "aspect"], observed=True).sum().reset_index().astype({"aspect": str})
