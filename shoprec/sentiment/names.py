"""Recognize opinion words that are part of an item's name: "delay" in the reviews of a delay pedal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from shoprec.lexicon.normalization import TEXT_END, normalize_batch
from shoprec.sentiment.grammar.opinion import Opinion
from shoprec.sentiment.grammar.parser import parse_opinions
from shoprec.sentiment.matcher import TermMatcher

# A title that promises the absence of a fault does not name it: a review of an anti-rust pan can complain of rust.
_PROMISE_PREFIX = re.compile(r"(?: anti +|[防抗耐免零低])\|?$")
_PROMISE_SUFFIX = re.compile(r" *(?:proof|free|resist|less)")
_PREVIOUS_TOKEN = re.compile(r"(?: [a-z0-9]+ |[\u3400-\u9fff]{2})$")
_NEXT_TOKEN = re.compile(r" [a-z0-9]+ |[\u3400-\u9fff]{2}")
MAX_TOKEN_LENGTH = 24


@dataclass(frozen=True)
class ItemName:
    """The lexicon terms in an item's title and category."""

    fault_words: set[str] = field(default_factory=set)
    """Negative terms, without a plural s. A seller does not advertise a fault, so these are always names."""

    praise_words: set[str] = field(default_factory=set)
    praise_contexts: set[tuple[str, str]] = field(default_factory=set)
    """Positive terms with an adjacent token. Titles are full of praise, so only the pair is a name: "soft case"."""

    nouns: set[str] = field(default_factory=set)
    """These denote the item and not its aspect: "the speaker broke" is about durability if the item is a speaker."""

    def resolve_opinion(self, opinion: Opinion, text: str) -> bool:
        """Return False if `opinion`, parsed from `text`, is this name. Otherwise correct its topic in place."""
        term = opinion.terms[-1]
        if opinion.noun and opinion.noun.word in self.nouns and term.topic and term.role == "opinion" and opinion.topic:
            opinion.topic = term.topic
        if term.word.removesuffix("s") in self.fault_words:
            return False
        if term.word not in self.praise_words or len(opinion.terms) > 1:
            return True
        return self.praise_contexts.isdisjoint(_list_contexts(opinion, text))


def parse_item_names(names: Sequence[str], matcher: TermMatcher) -> list[ItemName]:
    """Return an `ItemName` for each string of `names`."""
    item_names = []
    for normalized in normalize_batch(names).text.split(TEXT_END)[:-1]:
        matches = matcher.find_terms(normalized + TEXT_END)
        text, name = matches.text, ItemName(nouns={term.word for term in matches.terms if term.role == "noun"})
        for opinion in parse_opinions(matches):
            term = opinion.terms[-1]
            if term.value > 0 and len(opinion.terms) == 1:
                name.praise_words.add(term.word)
                name.praise_contexts.update(_list_contexts(opinion, text))
            elif term.value < 0 and opinion.value < 0 and not _is_promise(opinion, text):
                name.fault_words.add(term.word.removesuffix("s"))
        item_names.append(name)
    return item_names


def _is_promise(opinion: Opinion, text: str) -> bool:
    return bool(_PROMISE_PREFIX.search(text, 0, opinion.offset) or _PROMISE_SUFFIX.match(text, opinion.end))


def _list_contexts(opinion: Opinion, text: str) -> list[tuple[str, str]]:
    word = opinion.terms[-1].word
    previous = _PREVIOUS_TOKEN.search(text, max(0, opinion.offset - MAX_TOKEN_LENGTH), opinion.offset)
    following = _NEXT_TOKEN.match(text, opinion.end)
    return [*([(previous[0], word)] if previous else []), *([(word, following[0])] if following else [])]
