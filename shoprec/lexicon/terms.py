"""Lexicon entries: terms, their grammatical roles and their topics."""

from dataclasses import dataclass
from typing import Literal

# The grammatical role of a term. Each comment gives the meaning of `Term.value` for that role.
Role = Literal[
    "opinion",  # signed strength
    "noun",  # an opinion target; a defect such as 噪音 has a signed strength of its own
    "more",  # 高, long: these four gradable roles take their sign from the noun, and use the value without a noun
    "less",
    "faster",
    "slower",
    "negation",  # scope in characters
    "degree",  # multiplier for the next opinion
    "excess",  # 太, too, a bit: a degree that also makes a size or an amount negative
    "either",  # 好, pretty: signed strength, but the term acts as a degree in 好慢 and "pretty short"
    "after",  # 极了: multiplier for the preceding opinion
    "mismatch",  # than expected: signed strength of the preceding comparative, unless that is an opinion itself
    "and",  # unused; ends the scope of a negation, and of a mood if a new subject follows
    "or",  # characters by which the scope of a negation is extended: "not itchy or stiff"
    "contrast",  # but: weight of the rest of the sentence; the preceding part is down-weighted
    "weight",  # although, overall: weight of the rest of the clause
    "wish",  # 希望, supposed to: multiplier for positive opinions in the rest of the clause
    "worry",  # 担心, other reviews: multiplier for all opinions in the rest of the clause
    "question",  # 吗, on the model: multiplier for the preceding positive opinion
    "plain",  # unused; a neutral phrase that prevents matches on its substrings: 好像, pretty much
    "comma",  # unused; a clause boundary
    "stop",  # unused; a sentence boundary
]


@dataclass(frozen=True, slots=True)
class Topic:
    """A review topic, with its aspect and its positive and negative tags."""

    aspect: str
    praise: str
    complaint: str


@dataclass(slots=True)
class Term:
    """A word or phrase in the lexicon."""

    word: str
    role: Role
    value: float = 0.0
    topic: Topic | None = None
    more: float = 0.0  # nouns only: signed strength when the amount is high
    faster: float = 0.0  # nouns only: signed strength when the speed is high
