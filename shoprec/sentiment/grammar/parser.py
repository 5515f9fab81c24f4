"""Dispatch each matched term to the handler for its role."""

from collections.abc import Callable

from shoprec.lexicon.terms import Role, Term
from shoprec.sentiment.grammar.clauses import (
    end_clause,
    end_sentence,
    handle_conjunction,
    handle_contrast,
    handle_mood,
    set_clause_weight,
)
from shoprec.sentiment.grammar.modifiers import (
    close_modifier_scope,
    extend_negation_scope,
    handle_negation,
    handle_postmodifier,
    push_modifier,
)
from shoprec.sentiment.grammar.opinion import (
    MODIFIER_ROLES,
    OPINION_ROLES,
    Opinion,
)
from shoprec.sentiment.grammar.polarity import (
    handle_mismatch,
    handle_noun,
    handle_opinion,
    handle_opinion_or_degree,
)
from shoprec.sentiment.grammar.state import ParserState
from shoprec.sentiment.matcher import TermMatches


def parse_opinions(matches: TermMatches) -> list[Opinion]:
    """Return the opinions with a nonzero value and weight, in text order."""
    state = ParserState(matches)
    for index, term in enumerate(matches.terms):
        if state.modifiers and matches.starts[index] > state.scope_end:
            close_modifier_scope(state, index, term)
        _ROLE_HANDLERS[term.role](state, index, term)
    return [opinion for opinion in state.opinions if opinion.value and opinion.weight]


def skip_term(state: ParserState, index: int, term: Term) -> None:
    pass


_ROLE_HANDLERS: dict[Role, Callable[[ParserState, int, Term], None]] = {
    **dict.fromkeys(MODIFIER_ROLES, push_modifier),
    **dict.fromkeys(OPINION_ROLES, handle_opinion),
    "negation": handle_negation,
    "either": handle_opinion_or_degree,
    "noun": handle_noun,
    "after": handle_postmodifier,
    "question": handle_postmodifier,
    "mismatch": handle_mismatch,
    "and": handle_conjunction,
    "or": extend_negation_scope,
    "weight": set_clause_weight,
    "wish": handle_mood,
    "worry": handle_mood,
    "plain": skip_term,
    "contrast": handle_contrast,
    "comma": end_clause,
    "stop": end_sentence,
}
