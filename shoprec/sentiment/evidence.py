"""Select the opinions that are certain enough to be counted and quoted, and settle the topic of each."""

import re
from collections.abc import Collection

import numpy as np

from shoprec.lexicon.loader import load_topics
from shoprec.lexicon.normalization import HAN_RANGE
from shoprec.lexicon.terms import Topic
from shoprec.sentiment.certainty import compute_doubt
from shoprec.sentiment.grammar.opinion import GRADABLE_SIGNS, Opinion
from shoprec.sentiment.scoring import FloatArray, OpinionBatch

OTHER_ASPECT = "other"  # of a complaint that fits no topic, whose tag is its own wording
MIN_MENTION_STRENGTH = 1.5  # excludes weak opinions such as "it worked"
MIN_COMPLAINT_CERTAINTY = 1.0
MIN_VERDICT_STRENGTH = 5.0  # for an opinion without a topic to count as a verdict on the whole item
MIN_VERDICT_CERTAINTY = 2.25  # for a complaint about the whole item, or any opinion without a topic
RARE_TOPIC_POINTS = -1.0
MAX_TRANSIT_DISTANCE = 40  # English characters between damage and a word about its arrival

_HAN = re.compile(f"[{HAN_RANGE}]")
_TRANSIT_CONTEXT = re.compile(
    r"\b(?:arriv(?:ed|al)|came(?! (?:apart|off|undone|loose|out))|received|delivered|shipp(?:ed|ing)|transit"
    r"|box(?:es)?|cartons?|cans|pods|pouch(?:es)?|packets?|pack(?:ed|aged|aging|ing))\b"
    "|运输|收到就|到手就|包装",
    re.IGNORECASE,
)
_TRANSIT_DAMAGE = re.compile(
    r"broken|cracked|crushed|damage|dent|hole|leak|melted|open|ripped|shattered|smashed|torn|[破碎漏瘪]"
)
_EATING_CONTEXT = re.compile("[吃喝尝嘴菜饭餐甜咸辣茶酒汤]|口[感味]")
_SMELLING_CONTEXT = re.compile("[闻鼻洗涂抹穿肤]|好用|用[了着过起完]")


def select_topic_opinions(
    batch: OpinionBatch, certainties: FloatArray, rare_tags: Collection[str] = ()
) -> list[tuple[int, Topic, float]]:
    """Return the index, topic and final certainty of each opinion that counts, by text and ascending certainty."""
    is_candidate = (batch.values > 0) | (certainties >= MIN_COMPLAINT_CERTAINTY)
    is_candidate &= abs(batch.values) >= MIN_MENTION_STRENGTH
    text_indices, sentence_indices = batch.text_indices.tolist(), batch.sentence_indices.tolist()
    selected: list[tuple[int, Topic, float]] = []
    verdicts: list[tuple[int, Topic, float]] = []
    explained_sentences: set[int] = set()  # those with a complaint about a specific aspect
    for index, certainty in zip(np.flatnonzero(is_candidate).tolist(), certainties[is_candidate].tolist(), strict=True):
        opinion, text = batch.opinions[index], batch.texts[text_indices[index]]
        topic = opinion.topic or _build_excess_topic(opinion)
        if not topic and (certainty < MIN_VERDICT_CERTAINTY or not _is_verdict(opinion)):
            continue
        if topic and (opinion.value < 0 or topic.aspect == "taste"):
            topic = _disambiguate_topic(topic, opinion, text, rare_tags)
        if opinion.value < 0:
            min_certainty = MIN_COMPLAINT_CERTAINTY if topic and topic.aspect != "overall" else MIN_VERDICT_CERTAINTY
            if certainty >= min_certainty:  # doubt is slow to compute, and can only lower the certainty
                certainty += compute_doubt(batch, index)
            certainty += RARE_TOPIC_POINTS if topic and topic.praise in rare_tags else 0
            if certainty < min_certainty:
                continue
        if topic:
            selected.append((index, topic, certainty))
            if opinion.value < 0 and topic.aspect != "overall":
                explained_sentences.add(sentence_indices[index])
        elif certainty >= MIN_VERDICT_CERTAINTY:
            verdicts.append((index, load_topics()["总体" if _HAN.search(text) else "overall"], certainty))

    texts_with_topic = {text_indices[index] for index, _, _ in selected}
    selected += [verdict for verdict in verdicts if text_indices[verdict[0]] not in texts_with_topic]
    # "It ran small, so I returned it" is one complaint, about the fit.
    is_praise = (batch.values > 0).tolist()
    selected = [
        (index, topic, certainty)
        for index, topic, certainty in selected
        if topic.aspect != "overall" or is_praise[index] or sentence_indices[index] not in explained_sentences
    ]
    return sorted(selected, key=lambda entry: (text_indices[entry[0]], entry[2]))


def _is_verdict(opinion: Opinion) -> bool:
    """Return whether an opinion without a topic is strong enough to be about the whole item."""
    is_negated_praise = opinion.value < 0 < opinion.terms[-1].value
    strength = abs(opinion.terms[-1].value) + is_negated_praise
    return opinion.is_asserted and strength >= MIN_VERDICT_STRENGTH and abs(opinion.value) >= MIN_VERDICT_STRENGTH - 1


def _build_excess_topic(opinion: Opinion) -> Topic | None:
    """Return a topic named after the wording of `opinion`, if it complains of an excess: "too dark", 有点黄."""
    if opinion.value > 0 or not opinion.is_asserted or len(opinion.terms) == 1 or opinion.terms[-2].role != "excess":
        return None
    modifier, term = opinion.terms[-2:]
    if opinion.is_negated or (term.role not in GRADABLE_SIGNS and term.value < 0):
        return None
    excess = "too" if modifier.word.endswith("too") else "a bit"
    tag = f"{excess} {term.word}" if term.word.isascii() else f"有点{term.word}"
    return Topic(OTHER_ASPECT, tag, tag)


def _disambiguate_topic(topic: Topic, opinion: Opinion, text: str, rare_tags: Collection[str]) -> Topic:
    """Return the topic of an opinion whose words have two senses, using the rest of `text` and the shop's topics."""
    if topic.praise == "味道好":  # 味道 is both taste and smell
        if (topic.praise in rare_tags or _SMELLING_CONTEXT.search(text)) and not _EATING_CONTEXT.search(text):
            return load_topics()["气味"]
    elif opinion.value < 0 and topic.aspect in ("durability", "quality", "delivery"):
        word = opinion.terms[-1].word
        if _TRANSIT_DAMAGE.search(word) and _is_near_transit_context(word, text):
            return load_topics()["packaging" if word.isascii() else "包装"]
    return topic


def _is_near_transit_context(word: str, text: str) -> bool:
    offset = text.lower().find(word)
    window_size = MAX_TRANSIT_DISTANCE if word.isascii() else MAX_TRANSIT_DISTANCE // 4
    return bool(_TRANSIT_CONTEXT.search(text, max(0, offset - window_size), offset + len(word) + window_size))
