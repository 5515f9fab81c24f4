"""The state that the role handlers share while they parse a batch from left to right."""

from shoprec.lexicon.terms import Term
from shoprec.sentiment.grammar import constructions
from shoprec.sentiment.grammar.opinion import Opinion
from shoprec.sentiment.matcher import TermMatches


class ParserState:
    """Distances are in characters. The last match is a stop."""

    def __init__(self, matches: TermMatches) -> None:
        self.terms, self.starts, self.ends = matches.terms, matches.starts, matches.ends
        self.text = matches.text
        self.opinions: list[Opinion] = []
        # Indices into `opinions`. A span is a sentence, or its remainder after a contrast.
        self.span_start = self.clause_start = 0
        self.span_weight = self.weight = 1.0
        self.modifiers: tuple[Term, ...] = ()
        self.negated = False
        self.negation_index = -1  # the last negation
        self.scope_end = 0.0  # the offset at which `modifiers` expire
        self.text_start = 0  # the first opinion of the current text
        self.mood_offset = 0  # the end of the term that set `mood`
        self.mood: Term | None = None  # a wish or a worry
        self.has_worry = False  # in the current sentence
        self.noun_index = -1  # the last noun in the current clause
        self.consumed_noun_index = -1  # the last noun that an opinion was attached to
        self.opinion_index = -1  # the term of the last opinion
        self.asserted_value = 0.0  # its value before `mood` applies
        self.resolved_until = 0  # negations before this offset are already applied to an earlier opinion

    def is_predicate(self, index: int, modifier_count: int) -> bool:
        """Return whether the term at `index`, with its modifiers, directly follows a topic's noun or a copula."""
        first_index = max(0, index - modifier_count)
        start, subject = self.starts[first_index], self.terms[first_index - 1]
        if subject.role == "noun" and subject.topic and start - self.ends[first_index - 1] <= 1:
            return True
        return self.text.endswith(constructions.COPULAS, 0, start)

    def follows_opinion(self, index: int) -> bool:
        gap = self.starts[index] - self.ends[index - 1]
        return len(self.opinions) > self.clause_start and gap <= get_window_size(self.terms[index])


def get_window_size(term: Term) -> int:
    """Return the length in characters of one or two short words in the language of `term`."""
    return 2 if term.word > "\u3400" else 8
