"""Decide which noun an opinion is about, and whether it takes the topic of that noun."""

from shoprec.lexicon.terms import Topic
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.opinion import GRADABLE_SIGNS
from shoprec.sentiment.grammar.state import ParserState, get_window_size

# Topics, by praise tag, that an opinion keeps whatever its noun: "the food is expensive" is about price, not taste.
NOUN_INDEPENDENT_TAGS = {"good value", "genuine", "a keeper", "would recommend", "价格实惠", "是正品", "值得回购"}
GENERAL_TAGS = {"happy with it", "总体满意"}
# Aspects that any part of an item can have, so that the noun is more specific: "the battery died" is about the battery.
GENERIC_ASPECTS = {"overall", "quality", "durability", "performance", "appearance", "delivery"}


def attach_object(state: ParserState, index: int) -> bool:
    """Make the noun at `index` the target of a general opinion before it: "disappointed with the zipper"."""
    if len(state.opinions) == state.clause_start or state.modifiers:
        return False
    opinion, noun = state.opinions[-1], state.terms[index]
    is_general = not opinion.topic or opinion.topic.praise in GENERAL_TAGS
    gap = constructions.OBJECT_GAP.match(state.text, state.ends[index - 1], state.starts[index])
    if not (is_general and gap and opinion.is_asserted and noun.value >= 0):
        return False
    opinion.noun, opinion.topic, opinion.is_predicate, state.consumed_noun_index = noun, noun.topic, True, index
    return True


def takes_noun_topic(state: ParserState, index: int, noun_topic: Topic) -> bool:
    term = state.terms[index]
    is_adjacent = state.starts[index] - state.ends[state.noun_index] <= 2 * get_window_size(term)
    is_first_opinion = state.noun_index != state.consumed_noun_index
    if not term.topic or (term.role in ("more", "less") and state.terms[state.noun_index].more):
        return is_adjacent or is_first_opinion
    if term.topic.aspect == noun_topic.aspect or term.topic.praise in NOUN_INDEPENDENT_TAGS:
        return False
    if term.topic.aspect == "durability" and noun_topic.aspect == "quality":  # "the zipper broke"
        return False
    if term.word.isascii() and term.topic.aspect not in GENERIC_ASPECTS and term.role not in GRADABLE_SIGNS:
        return False
    if not is_first_opinion and state.opinions:  # "the box was crushed and torn"
        return state.terms[index - 1].word == "and" and state.opinions[-1].topic is noun_topic and term.value < 0
    return is_adjacent and is_first_opinion
