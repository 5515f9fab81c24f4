"""Handlers for clause boundaries, contrasts and moods, which weight or cancel the opinions of a clause."""

from shoprec.lexicon.normalization import TEXT_END
from shoprec.lexicon.terms import Term
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.modifiers import close_modifier_scope
from shoprec.sentiment.grammar.opinion import apply_modifiers
from shoprec.sentiment.grammar.state import ParserState, get_window_size

PRE_CONTRAST_WEIGHT = 0.5
PRE_CONTRAST_SENTENCE_WEIGHT = 0.7  # for praise in the sentences before one that starts with "however"
COUNTERFACTUAL_FACTOR = -0.4  # "would be great if it fit" is a mild complaint


def end_clause(state: ParserState, index: int, term: Term) -> None:
    if state.modifiers:
        close_modifier_scope(state, index, term)
    state.clause_start, state.weight, state.mood, state.noun_index = len(state.opinions), state.span_weight, None, -1


def end_sentence(state: ParserState, index: int, term: Term) -> None:
    state.span_weight = 1.0
    end_clause(state, index, term)
    state.span_start, state.has_worry = state.clause_start, False
    if term.word == TEXT_END:
        state.text_start = state.clause_start


def handle_conjunction(state: ParserState, index: int, term: Term) -> None:
    close_modifier_scope(state, index, term)
    if (state.mood or state.noun_index >= 0) and (
        term.value or constructions.NEW_SUBJECT.match(state.text, state.ends[index])
    ):
        state.mood, state.noun_index = None, -1


def handle_contrast(state: ParserState, index: int, term: Term) -> None:
    state.span_weight = term.value
    end_clause(state, index, term)
    if state.terms[index - 1].role == "stop" and term.word.isascii():
        for opinion in state.opinions[state.text_start : state.span_start]:
            opinion.weight *= PRE_CONTRAST_SENTENCE_WEIGHT if opinion.value > 0 else 1
        state.text_start = state.span_start
    for opinion in state.opinions[state.span_start :]:
        opinion.weight *= PRE_CONTRAST_WEIGHT
    if len(state.opinions) > state.span_start and state.opinions[-1].offset == state.starts[state.opinion_index]:
        _resolve_ellipsis(state, index)
    elif state.has_worry and (match := constructions.ELLIPTICAL_NEGATION.match(state.text, state.starts[index])):
        state.resolved_until = match.end()  # the fear, in words that the lexicon lacks, was unfounded
    state.span_start = state.clause_start


def set_clause_weight(state: ParserState, index: int, term: Term) -> None:
    state.weight = state.span_weight * term.value


def handle_mood(state: ParserState, index: int, term: Term) -> None:
    if state.negated and term.role == "worry":  # 不用担心掉色 is equivalent to 不掉色
        state.scope_end = state.ends[index] + 2 * get_window_size(term)
    elif not state.mood or state.mood.role == "wish":
        state.has_worry |= term.role == "worry"
        if state.mood and state.mood.word in ("would be", "could be"):
            _resolve_counterfactual(state, index)
        state.mood, state.mood_offset, state.modifiers, state.negated = term, state.ends[index], (), False


def _resolve_ellipsis(state: ParserState, index: int) -> None:
    """Negate the last opinion if the contrast at `index` denies it: "I feared it would itch, but it does not"."""
    if match := constructions.ELLIPTICAL_NEGATION.match(state.text, state.starts[index]):
        opinion, negation = state.opinions[-1], Term("not", "negation")
        opinion.value, opinion.weight = apply_modifiers(state.asserted_value, (negation,)), state.weight
        opinion.terms = (*opinion.terms, negation)
        opinion.mark_unasserted()  # its clause alone would be a misleading quote
        state.resolved_until = match.end()


def _resolve_counterfactual(state: ParserState, index: int) -> None:
    """Turn hypothetical praise into a complaint if the condition at `index` is about the item."""
    if state.follows_opinion(index) and constructions.COUNTERFACTUAL_CONDITION.match(state.text, state.starts[index]):
        state.opinions[-1].value = COUNTERFACTUAL_FACTOR * abs(state.asserted_value)
