"""Build an opinion from a scored term and the pending modifiers, mood and noun."""

from shoprec.lexicon.loader import load_topics
from shoprec.lexicon.terms import Term
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.opinion import GRADABLE_SIGNS, Opinion, apply_modifiers
from shoprec.sentiment.grammar.state import ParserState
from shoprec.sentiment.grammar.targets import takes_noun_topic

# A phrase with its own negation or finite verb is outside an earlier negation: "lack of quality this is going back".
SCOPE_ENDING_PREFIXES = ("not ", "no ", "never ", "is ", "are ", "will ", "had to ")
MIN_CLAUSAL_NEGATION_SCOPE = 30  # "not think" negates a whole clause, across its subject


def add_opinion(state: ParserState, index: int, value: float, noun: Term | None) -> None:
    term = state.terms[index]
    if (state.negated or state.mood) and term.word.isascii():
        _close_stale_scopes(state, index)
    if value < 0 and state.opinion_index == index - 1 and not state.modifiers and _continues_fault_list(state, index):
        state.modifiers = state.opinions[-1].terms[:-1]
    terms, topic = (*state.modifiers, term) if state.modifiers else (term,), term.topic
    if noun and term.role in ("more", "less") and noun.more:  # "a big problem" is not about size
        topic = None
    elif value < 0 < term.value and term.role == "opinion" and topic and topic.aspect in ("noise", "display"):
        topic = None  # "too quiet" is not "noisy"
    if term.role in GRADABLE_SIGNS and state.negated and value > 0 and topic and topic.aspect == "fit":
        topic = load_topics()["fit" if term.word.isascii() else "尺码"]  # "not wide enough" is not "runs large"
    if state.modifiers:
        value = apply_modifiers(value, state.modifiers)
        state.modifiers, state.negated = (), False
    # 包装漂亮 takes the noun's topic. 尺码偏小 keeps the term's more specific topic within the same aspect.
    if noun and noun.topic and takes_noun_topic(state, index, noun.topic):
        topic = noun.topic
    state.opinion_index, state.asserted_value = index, value
    opinion = Opinion(terms, state.starts[index], state.ends[index], value, state.weight, topic, noun)
    opinion.is_contrastive = state.weight != 1
    if state.mood and (value > 0 or state.mood.role == "worry"):
        opinion.terms, opinion.value = (state.mood, *terms), value * state.mood.value
        opinion.mark_unasserted()
    elif state.mood and not state.mood.value:  # 以前过敏 and "might be too small" are not about this purchase
        opinion.mark_unasserted()
    elif value < 0:
        opinion.is_predicate = state.is_predicate(index, len(terms) - 1)
    state.opinions.append(opinion)


def _close_stale_scopes(state: ParserState, index: int) -> None:
    """End an English negation or condition whose clause has ended, without punctuation, before `index`."""
    term, start = state.terms[index], state.starts[index]
    if state.negated:
        is_clausal = state.terms[state.negation_index].value >= MIN_CLAUSAL_NEGATION_SCOPE
        if term.word.startswith(SCOPE_ENDING_PREFIXES) or (
            not is_clausal and constructions.NEW_SUBJECT.search(state.text, state.ends[state.negation_index], start)
        ):
            state.modifiers, state.negated = (), False
    if state.mood and state.mood.word == "if" and state.text.startswith(" you ", state.mood_offset):
        is_advice = term.topic and term.topic.praise == "would recommend"
        if is_advice or constructions.MAIN_CLAUSE.search(state.text, state.mood_offset, start):
            state.mood = None


def _continues_fault_list(state: ParserState, index: int) -> bool:
    """Return whether the Chinese term at `index` directly follows an absent fault: 没有起球掉色."""
    if state.starts[index] != state.ends[index - 1] or not state.opinions:
        return False
    previous = state.opinions[-1]
    is_absent_fault = previous.value > 0 > previous.terms[-1].value and previous.terms[0].role == "negation"
    return is_absent_fault and state.terms[index].topic is not None and not state.terms[index].word.isascii()
