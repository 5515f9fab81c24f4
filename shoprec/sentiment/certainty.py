"""Rate how certain it is that an opinion is the reviewer's own verdict on this item.

A false match barely moves a review's intensity, but as a mention it is a false complaint. Certainty is a sum of points
from the term, its grammar, its clause, the rest of the review, and the shop's other reviews.
"""

import re

import numpy as np

from shoprec.lexicon.terms import Term
from shoprec.sentiment.scoring import BoolArray, FloatArray, OpinionBatch

STRENGTH_PER_POINT, MAX_STRENGTH = 4.0, 7.0
PREDICATE_POINTS = 0.75  # 物流慢, "was dry", "a bit long"
MODIFIER_POINTS = 0.5  # "very thin", "not sturdy"
PHRASE_POINTS = 0.5  # a phrase such as "runs small" has fewer senses than a word
CONTRAST_POINTS = 0.5  # the clause after "but", or a concession such as "the only downside"
MAX_BREVITY_POINTS = 0.75  # for a clause of one word; the same is deducted from a clause of twice the neutral length
NEUTRAL_CLAUSE_LENGTH = 80  # characters of normalized English
CHINESE_CHARACTER_WIDTH = 4
MAX_AMBIGUOUS_STRENGTH = 3.0  # a word this weak is often a neutral description when it stands alone: dry, sheer
AMBIGUITY_POINTS = -0.75
SENTENCE_POINTS = 0.75  # for agreement with the other opinions of the sentence
TEXT_POINTS = 0.75  # for agreement with the text's intensity
POINTS_BY_STARS = {2.0: 0.5, 3.0: 0.0, 4.0: -0.5, 5.0: -1.5}  # for a complaint; interpolated
ANGRY_INTENSITY = -6.0  # five stars over a text this negative are no evidence against its complaints
STATEMENT_CONTEXT_FACTOR = 0.4
MIN_FRAGMENT_BREVITY = 0.65  # a clause of about four words is a statement whatever its grammar
DOUBT_POINTS = -1.0  # for each reason to doubt a complaint
NOMINAL_POINTS = -0.75
REVIEWER_ACTION_POINTS = -3.0
TWO_SENSE_WORDS = {"cheap"}  # also praise for the price

# Searched in a complaint's clause, before its term. These mark an event that has not happened.
_HYPOTHETICAL_PHRASE = re.compile(r" (?:(?:would|could|can|will)(?!  not)|when  you|or  it|so  that|make  sure) ")
_HYPOTHETICAL_PHRASE_WORDS = frozenset(("would", "could", "can", "will", "when", "or", "so", "make"))
_HYPOTHETICAL_WORDS = frozenset(
    """may might should risk chance fear afraid worry before avoid from expect expected thought suppose guess
    wonder""".split()  # noqa: SIM905
)
_CHINESE_HYPOTHETICAL = re.compile("可能|估计|应该|恐怕|避免|防止|会不会")
# These mark a statement about other items, or in other people's words.
_OTHER_SOURCE_WORDS = frozenset(
    """other others another previous previously old older most many usually normally generally typically often than
    store stores local brands ones review reviews reviewer reviewers people folks anything something
    those""".split()  # noqa: SIM905
)
_CHINESE_OTHER_SOURCE = re.compile("实体店|专柜|超市|别的|其他|其它|别人|有人|都说|网上说|评论|平常|平时|旧的|老的")
_NEGATION_WORDS = frozenset(("not", "no", "never", "without", "nothing", "none"))
# A negation that the parser did not connect to the complaint may govern it.
_DISTANT_NEGATION = re.compile(rf" (?:{'|'.join(sorted(_NEGATION_WORDS))}) (?: \w+ ){{0,5}}$")
# After these words, a complaint's term is used as a noun or an attribute ("a cheap guitar"), or as an infinitive.
_NOMINAL_CONTEXTS = tuple(f" {word} " for word in "a an the my your for of to with in on any some or".split())  # noqa: SIM905
# Matched at a negated verb: the reviewer did not do something, as in "I do not work there".
_REVIEWER_ACTION = re.compile(r" (?:i|we)  (?:do|did|have|had|am) (?: not )?$")


def compute_certainties(batch: OpinionBatch, intensities: FloatArray, stars: FloatArray) -> FloatArray:
    """Return each opinion's certainty, before `compute_doubt`. `intensities` and `stars` are per text, or NaN."""
    wording_points, is_statement, is_english = _score_wording(batch)
    lengths = np.diff(batch.parsed_spans).ravel() * np.where(is_english, 1, CHINESE_CHARACTER_WIDTH)
    brevity = (1 - lengths / NEUTRAL_CLAUSE_LENGTH).clip(min=-1)

    weighted = batch.values * batch.weights
    sentence_rest = np.bincount(batch.sentence_indices, weighted)[batch.sentence_indices] - weighted
    star_points = np.nan_to_num(np.interp(stars, list(POINTS_BY_STARS), list(POINTS_BY_STARS.values())))
    star_points = np.where(intensities <= ANGRY_INTENSITY, star_points.clip(min=0), star_points)
    text_points = TEXT_POINTS * np.tanh(np.nan_to_num(intensities) / 4) - star_points
    context_points = np.sign(batch.values) * (
        SENTENCE_POINTS * np.tanh(sentence_rest / 6) + text_points[batch.text_indices]
    )
    # A satisfied reviewer can complain too, so context can take little from a short, plain statement.
    is_plain = brevity > np.where(is_statement, 0, MIN_FRAGMENT_BREVITY)
    context_points *= np.where(is_plain & (context_points < 0), STATEMENT_CONTEXT_FACTOR, 1)
    return np.asarray(wording_points + MAX_BREVITY_POINTS * brevity + context_points)


def compute_doubt(batch: OpinionBatch, index: int) -> float:
    """Return the points, at most 0, for wording that suggests that the complaint at `index` is not one."""
    opinion, text = batch.opinions[index], batch.parsed_text
    word = opinion.terms[-1].word
    start = max(batch.parsed_spans.item(index, 0), opinion.offset - 2 * NEUTRAL_CLAUSE_LENGTH)
    points = DOUBT_POINTS if word in TWO_SENSE_WORDS and not opinion.noun else 0.0
    terminator_offset = batch.normalized.boundaries.item(batch.clause_indices.item(index))
    if word.isascii() and batch.joined_text.startswith("?", terminator_offset):
        points += DOUBT_POINTS
    prefix = text[start : opinion.offset].rpartition(" but ")[2]
    if not prefix or prefix.isspace():
        return points
    # Set operations are faster than a pattern with an alternative for each word.
    words, has_chinese = set(prefix.split(" ")[1:-1]), not prefix.isascii()
    if (
        words & _HYPOTHETICAL_WORDS
        or (words & _HYPOTHETICAL_PHRASE_WORDS and _HYPOTHETICAL_PHRASE.search(prefix))
        or (has_chinese and _CHINESE_HYPOTHETICAL.search(prefix))
    ):
        points += DOUBT_POINTS
    if words & _OTHER_SOURCE_WORDS or (has_chinese and _CHINESE_OTHER_SOURCE.search(prefix)):
        points += DOUBT_POINTS
    if words & _NEGATION_WORDS and _DISTANT_NEGATION.search(prefix) and not opinion.is_negated:
        points += DOUBT_POINTS
    if len(opinion.terms) == 1 and not opinion.noun and prefix.endswith(_NOMINAL_CONTEXTS):
        points += NOMINAL_POINTS
    if (
        opinion.topic
        and opinion.topic.aspect == "performance"
        and opinion.is_negated
        and _REVIEWER_ACTION.search(prefix)
    ):
        points += REVIEWER_ACTION_POINTS
    return points


def _get_term_attributes(term: Term) -> tuple[bool, bool, bool, bool]:
    """Return whether `term` is English, a phrase, a deviation such as 偏小, and a discourse word."""
    is_english = term.word < "\x80"
    is_phrase = " " in term.word if is_english else len(term.word) > 2
    is_discourse_word = not term.topic and term.role == "opinion" and abs(term.value) < MAX_AMBIGUOUS_STRENGTH
    return is_english, is_phrase, "偏" in term.word, is_discourse_word


def _score_wording(batch: OpinionBatch) -> tuple[FloatArray, BoolArray, BoolArray]:
    """Return the points for the terms of each opinion, whether it is a plain statement, and whether it is English."""
    opinions = batch.opinions
    terms = [opinion.terms[-1] for opinion in opinions]
    # The attributes of a term are computed once, however often it occurs.
    term_ids = np.fromiter(map(id, terms), np.int64)
    _, first_indices, term_codes = np.unique(term_ids, return_index=True, return_inverse=True)
    distinct_terms = [terms[index] for index in first_indices.tolist()]
    attributes = np.array([_get_term_attributes(term) for term in distinct_terms], dtype=bool).reshape(-1, 4)
    is_english, is_phrase, is_deviation, is_discourse_word = attributes[term_codes].T
    modifier_roles = [opinion.terms[-2].role if len(opinion.terms) > 1 else "" for opinion in opinions]
    is_modified = np.fromiter(map(bool, modifier_roles), bool)
    is_excess = np.fromiter(map("excess".__eq__, modifier_roles), bool)
    is_statement = np.array([opinion.is_predicate for opinion in opinions], dtype=bool) | is_excess | is_deviation
    has_noun = np.array([opinion.noun is not None for opinion in opinions], dtype=bool)
    strengths = np.maximum(abs(batch.values), np.abs([term.value for term in distinct_terms])[term_codes])
    is_ambiguous = (strengths <= MAX_AMBIGUOUS_STRENGTH) & ~(is_statement | is_modified | is_phrase | has_noun)
    # A discourse word ("stops", "instead") is no opinion on a noun that merely precedes it.
    is_ambiguous |= is_discourse_word & ~is_modified
    points = (
        strengths.clip(max=MAX_STRENGTH) / STRENGTH_PER_POINT
        + PREDICATE_POINTS * is_statement
        + MODIFIER_POINTS * is_modified
        + PHRASE_POINTS * is_phrase
        + CONTRAST_POINTS * np.array([opinion.is_contrastive for opinion in opinions])
        + AMBIGUITY_POINTS * is_ambiguous
    )
    return points, is_statement, is_english
