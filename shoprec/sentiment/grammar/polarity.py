"""Handlers for opinion terms and nouns, which score each term in its context."""

from shoprec.lexicon.terms import Term
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.builder import add_opinion
from shoprec.sentiment.grammar.modifiers import push_modifier
from shoprec.sentiment.grammar.opinion import (
    EXCESS_VALUE,
    GRADABLE_SIGNS,
    MODIFIER_ROLES,
    OPINION_ROLES,
)
from shoprec.sentiment.grammar.state import ParserState, get_window_size
from shoprec.sentiment.grammar.targets import attach_object

# Aspects whose praise is a physical property that can be excessive: "too soft", unlike "too cute".
PHYSICAL_ASPECTS = {"material", "taste", "display", "noise", "smell", "comfort"}
# Praise that only completes a complaint before it: "drains quickly", "poor comfort".
COMPLEMENT_WORDS = {"easily", "easy", "quickly", "quick", "fast", "instantly", "right away", "clarity", "comfort"}
EASE_WORDS = {"easy", "easier", "easily", "quick", "quickly"}  # no praise before a fault: "easy to break"
MARKED_SIZE_VALUE = -1.5  # "very narrow", "the sleeves are long"


def handle_opinion(state: ParserState, index: int, term: Term) -> None:
    is_near = state.noun_index >= 0 and state.starts[index] - state.ends[state.noun_index] <= 4 * get_window_size(term)
    following = state.terms[index + 1]
    if (
        following.role == "noun"
        and (not is_near or state.noun_index == state.consumed_noun_index)
        and state.starts[index + 1] - state.ends[index] <= 1
        and (term.role in GRADABLE_SIGNS or following.value >= 0)
    ):
        state.noun_index, is_near = index + 1, True
    noun = state.terms[state.noun_index] if is_near else None
    value = _score_gradable(state, index, noun) if term.role in GRADABLE_SIGNS else term.value
    if value > 0 and term.word.isascii():
        is_fault_modifier = term.word in EASE_WORDS and _precedes_fault(state, index)
        if is_fault_modifier or _completes_complaint(state, index) or _is_excess_result(state, index):
            value = 0
        elif state.modifiers and state.modifiers[-1].word.endswith("too") and _is_physical_property(term):
            value = EXCESS_VALUE
    if value:
        add_opinion(state, index, value, noun)
        if term.word[0] == "没" and value > 0:
            _resolve_silence(state, index)
    else:
        state.modifiers, state.negated = (), False
    state.consumed_noun_index = state.noun_index


def handle_opinion_or_degree(state: ParserState, index: int, term: Term) -> None:
    following = state.terms[index + 1]
    if state.starts[index + 1] == state.ends[index] and following.role in OPINION_ROLES and following is not term:
        push_modifier(state, index, Term(term.word, "degree", 1.2))
    else:
        handle_opinion(state, index, term)


def handle_noun(state: ParserState, index: int, term: Term) -> None:
    """Record the target. Emit it as an opinion (噪音, "no signal") unless a following term scores it (噪音很小)."""
    if index == state.consumed_noun_index:
        return
    if term.word == "速度" and state.noun_index == index - 1 and state.terms[index - 1].faster:  # 售后速度
        return
    state.noun_index = index
    if state.opinion_index == index - 1 and term.topic and attach_object(state, index):
        return
    value = term.value or (term.more if state.negated and term.more > 0 and _is_absent(state, index) else 0)
    if value > 0 and not state.negated and term.word.isascii() and _follows_negated_complaint(state):
        value = 0  # "cannot get the software to work"
    if not value:
        if state.negated and term.word.isascii():  # "does not sound very good"
            state.scope_end = max(state.scope_end, state.ends[index] + 1)
        return
    for next_index in range(index + 1, index + 4):
        following, start = state.terms[next_index], state.starts[next_index]
        if following.role not in MODIFIER_ROLES:
            has_polarity = following.value and (following.role in OPINION_ROLES or following.role == "noun")
            is_near = start - state.ends[index] <= 2 * get_window_size(term)
            if is_near and (following.role in GRADABLE_SIGNS or (value > 0 and has_polarity)):
                state.scope_end = max(state.scope_end, start)
                return
            break
    add_opinion(state, index, value, None)


def handle_mismatch(state: ParserState, index: int, term: Term) -> None:
    """Score the comparative before "than expected", unless it has its own score: "softer than expected"."""
    previous, is_adjacent = state.terms[index - 1], state.starts[index] - state.ends[index - 1] <= 1
    if not (is_adjacent and state.opinion_index == index - 1 and state.asserted_value > 0):
        add_opinion(state, index, term.value, None)
        if is_adjacent and previous.topic and state.opinions[-1].is_asserted:
            state.opinions[-1].topic = previous.topic


def _score_gradable(state: ParserState, index: int, noun: Term | None) -> float:
    """Score a gradable term in context: 性价比高 is positive, 价格高 and 太大 are negative, 大 alone is neutral."""
    gradable = state.terms[index]
    if state.negated and state.terms[index + 1].word == "enough" and state.starts[index + 1] == state.ends[index]:
        return -EXCESS_VALUE  # which the negation reverses: "not quite wide enough"
    if noun and (value := noun.more if gradable.role in ("more", "less") else noun.faster):
        value *= GRADABLE_SIGNS[gradable.role]
        return -abs(value) if state.modifiers and state.modifiers[-1].word.endswith("too") else value
    if state.modifiers and state.modifiers[-1].role == "excess" and gradable.role != "faster":
        return min(EXCESS_VALUE, gradable.value)
    if not gradable.value and gradable.topic and gradable.word.isascii() and not state.negated:
        has_fit_subject = noun and noun.topic and noun.topic.aspect == "fit" and noun.word != "size"
        start = state.starts[index - len(state.modifiers)]
        is_clause_start = start <= 1 or state.text.endswith((", ", ". ", "\n ", " but "), 0, start)
        is_predicate = state.is_predicate(index, len(state.modifiers))
        is_predicate |= state.text.endswith(constructions.SIZE_VERBS, 0, start)
        if (has_fit_subject and is_predicate) or (state.modifiers and (is_predicate or is_clause_start)):
            return MARKED_SIZE_VALUE
    return gradable.value


def _is_absent(state: ParserState, index: int) -> bool:
    """Return whether the pending negation denies the noun at `index`: "no bass", unlike "does not sound like"."""
    if not state.terms[index].word.isascii():
        return True
    negation, gap_start = state.terms[state.negation_index], state.ends[state.negation_index]
    if negation.word in ("not", "never") and state.starts[index] - gap_start <= 1:
        return False
    is_modifier = state.terms[index + 1].role == "noun" and state.starts[index + 1] == state.ends[index]
    return not is_modifier and bool(constructions.ABSENCE_GAP.match(state.text, gap_start, state.starts[index]))


def _completes_complaint(state: ParserState, index: int) -> bool:
    """Return whether the praise at `index` completes a complaint: "does not fit very well", "breaks easily"."""
    first_index = index - len(state.modifiers)
    if state.negated or state.opinion_index != first_index - 1 or state.asserted_value > 0 or not state.opinions:
        return False
    is_adjacent = state.starts[first_index] - state.ends[first_index - 1] <= len(" that ")
    return is_adjacent and (state.opinions[-1].is_negated or state.terms[index].word in COMPLEMENT_WORDS)


def _precedes_fault(state: ParserState, index: int) -> bool:
    """Return whether a negative term follows the term at `index`, directly or after "to": "easily scratched"."""
    following, start = state.terms[index + 1], state.starts[index + 1]
    is_fault = following.role == "opinion" and following.value < 0
    return is_fault and bool(constructions.INFINITIVE_GAP.match(state.text, state.ends[index], start))


def _is_excess_result(state: ParserState, index: int) -> bool:
    """Return whether an excess rules out the praise at `index`: "too stiff to be comfortable"."""
    start = state.starts[index]
    if not state.text.endswith((" to ", " be ", " look ", " feel "), 0, start):
        return False
    return bool(constructions.EXCESS_RESULT.search(state.text, max(0, start - 2 * constructions.MAX_LOOKBEHIND), start))


def _follows_negated_complaint(state: ParserState) -> bool:
    return len(state.opinions) > state.clause_start and state.opinions[-1].value < 0 and state.opinions[-1].is_negated


def _resolve_silence(state: ParserState, index: int) -> None:
    """Turn praise for silence into a failure if the silence has an onset: 两周就没声音."""
    opinion, start = state.opinions[-1], state.starts[index]
    lookbehind_start = max(0, start - constructions.MAX_LOOKBEHIND)
    if "声" in state.terms[index].word and constructions.FAILURE_ONSET.search(state.text, lookbehind_start, start):
        opinion.value, opinion.topic = -abs(opinion.value), None


def _is_physical_property(term: Term) -> bool:
    return term.topic.aspect in PHYSICAL_ASPECTS if term.topic else term.value == -EXCESS_VALUE
