"""Handlers for negations, degrees and excesses: their scope, and their value without an opinion term."""

from shoprec.lexicon.terms import Term
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.builder import add_opinion
from shoprec.sentiment.grammar.opinion import EXCESS_VALUE, Opinion
from shoprec.sentiment.grammar.state import ParserState, get_window_size

MAX_MODIFIERS = 4
# Negations that say nothing against the item unless they negate an opinion: "without a case".
NEUTRAL_NEGATIONS = {"without", "less", "less than", "non", "instead of", "rather than", "free of", "free from"}
BARE_NEGATION_VALUE = -1.5  # a negation without an opinion term ("it does not ...") is usually negative
REVIEWER_NEGATION_FACTOR = 0.4  # "I have not ..."
ITEM_NEGATION_FACTOR = 1.7  # "it will not ..."
EMPHATIC_DEGREE = 1.3
RHETORICAL_FACTOR = -0.5  # 不好看吗 is mild praise


def handle_negation(state: ParserState, index: int, term: Term) -> None:
    start = state.starts[index]
    if start < state.resolved_until:
        return
    if term.word.isascii():
        if constructions.EMPHATIC_NEGATION.match(state.text, start):
            term = Term(term.word, "degree", EMPHATIC_DEGREE)
        elif state.negated:  # a second English negation restates the first: "no I would not"
            state.modifiers = ()
    elif constructions.POSTPOSED_NEGATION.match(state.text, start) and _negate_preceding_term(state, index):
        return
    state.negation_index = index
    push_modifier(state, index, term)


def push_modifier(state: ParserState, index: int, term: Term) -> None:
    scope_end = state.ends[index] + (term.value if term.role == "negation" else get_window_size(term) / 2)
    if not state.modifiers or scope_end > state.scope_end:
        state.scope_end = scope_end
    state.modifiers = (*state.modifiers[1 - MAX_MODIFIERS :], term)
    state.negated |= term.role == "negation"


def extend_negation_scope(state: ParserState, index: int, term: Term) -> None:
    if not state.modifiers and state.follows_opinion(index):
        state.modifiers = tuple(modifier for modifier in state.opinions[-1].terms if modifier.role == "negation")
        state.negated = bool(state.modifiers)
    state.scope_end = state.ends[index] + term.value


def close_modifier_scope(state: ParserState, index: int, term: Term) -> None:
    """Score the modifiers that no opinion term followed: "it does not ...", "too dark"."""
    if state.modifiers and not state.mood:
        if state.negated:
            start, end, value = state.starts[index - 1], state.ends[index - 1], _score_bare_negation(state)
            state.opinions.append(Opinion(state.modifiers, start, end, value, state.weight))
        elif state.terms[index - 1].role == "excess":
            _add_bare_excess(state, index - 1)
    state.modifiers, state.negated = (), False


def handle_postmodifier(state: ParserState, index: int, term: Term) -> None:
    if not state.follows_opinion(index) or len((opinion := state.opinions[-1]).terms) > MAX_MODIFIERS:
        return
    if term.role == "after" or opinion.value > 0:
        opinion.value *= term.value
    elif term.word in ("吗", "么") and _is_negated_predicate(opinion):
        opinion.value *= RHETORICAL_FACTOR
    else:
        return
    opinion.terms += (term,)
    if term.role == "question":
        opinion.mark_unasserted()


def _score_bare_negation(state: ParserState) -> float:
    negation, start = state.terms[state.negation_index], state.starts[state.negation_index]
    if not negation.word.isascii():
        return BARE_NEGATION_VALUE
    if negation.word in NEUTRAL_NEGATIONS or negation.word.startswith("prevent"):
        return 0
    lookbehind_start = max(0, start - constructions.MAX_LOOKBEHIND)
    if constructions.REVIEWER_SUBJECT.search(state.text, lookbehind_start, start):
        return BARE_NEGATION_VALUE * REVIEWER_NEGATION_FACTOR
    is_about_item = constructions.ITEM_AUXILIARY.search(state.text, lookbehind_start, start)
    return BARE_NEGATION_VALUE * (ITEM_NEGATION_FACTOR if is_about_item else 1)


def _add_bare_excess(state: ParserState, index: int) -> None:
    """Add a complaint if the excess at `index` modifies a word that the lexicon lacks: "too dark", 有点黄."""
    term, end = state.terms[index], state.ends[index]
    # "A little" may quantify a noun, and "too" alone may mean "also".
    is_excess = not term.word.isascii() or term.word.endswith(" too") or state.is_predicate(index, 0)
    match = constructions.EXCESS_COMPLEMENT.match(state.text, end)
    if term.word == "a little" and match:
        is_excess &= bool(constructions.PREDICATE_END.match(state.text, match.end(1)))  # not "a little kid"
    if is_excess and match and state.starts[index + 1] >= match.end(1):
        noun = state.terms[state.noun_index] if state.noun_index > state.consumed_noun_index else None
        terms = term, Term(match[1].strip(), "more")
        topic, is_contrastive = noun.topic if noun else None, state.weight != 1
        state.opinions.append(
            Opinion(terms, end, match.end(1), EXCESS_VALUE, state.weight, topic, noun, bool(noun), is_contrastive)
        )


def _negate_preceding_term(state: ParserState, index: int) -> bool:
    """Apply the negation at `index` to the term before it. Return whether that term has a polarity."""
    target = state.terms[index - 1]
    value = target.more if target.role == "noun" and target.more > 0 else target.value
    if target.role not in ("noun", "opinion") or not value or state.starts[index] - state.ends[index - 1] > 3:
        return False
    if state.opinions and state.opinions[-1].offset == state.starts[index - 1]:
        state.opinions.pop()
    state.modifiers = (state.terms[index],)
    add_opinion(state, index - 1, value, None)
    return True


def _is_negated_predicate(opinion: Opinion) -> bool:
    """Return whether `opinion` is praise negated by 不 alone: 还不满意, but neither 不能快点 nor 这么不满意."""
    words = [term.word for term in opinion.terms if term.word != "还"]
    return words[0] == "不" or words[0].startswith(("不好", "不喜欢", "不满意"))
