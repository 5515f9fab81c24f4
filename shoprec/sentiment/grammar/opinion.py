"""An opinion, the roles of its terms, and the effect of modifiers on its value."""

from dataclasses import dataclass

from shoprec.lexicon.terms import Role, Term, Topic

GRADABLE_SIGNS: dict[Role, int] = {"more": 1, "less": -1, "faster": 1, "slower": -1}
OPINION_ROLES: set[Role] = {"opinion", "either", *GRADABLE_SIGNS}
MODIFIER_ROLES: set[Role] = {"negation", "degree", "excess"}
MAX_NEGATED_POSITIVE_VALUE = -4.0  # "not good" is at least this negative
MIN_NEGATED_POSITIVE_VALUE = -6.0  # "not perfect" is no worse than "bad"
NEGATED_NEGATIVE_FACTOR = -0.6  # "not bad" is positive, but weaker than "bad"
NEGATED_DEGREE_FACTOR = 0.8  # "not very good" is milder than "not good"
EXCESS_VALUE = -3.0


@dataclass(slots=True)
class Opinion:
    """An opinion term with its modifiers applied."""

    terms: tuple[Term, ...]  # the opinion term and its modifiers
    offset: int  # of the opinion term in the normalized text
    end: int
    value: float
    weight: float  # from the sentence context, such as a contrast
    topic: Topic | None = None
    noun: Term | None = None
    is_predicate: bool = False  # directly follows its noun or a copula: 物流慢, "was dry"
    is_contrastive: bool = False  # follows a contrast, or is conceded: "the only downside"
    is_asserted: bool = True  # false for wishes, worries and questions

    @property
    def is_negated(self) -> bool:
        return any(term.role == "negation" or term.word.startswith(("not ", "never work")) for term in self.terms)

    def mark_unasserted(self) -> None:
        """Keep the opinion in the text's intensity, but exclude it from the mentions."""
        self.topic, self.is_asserted = None, False

    def __str__(self) -> str:
        target = f"{self.noun.word}: " if self.noun else ""
        return f"{target}{' '.join(term.word for term in self.terms)} {self.value * self.weight:+.1f}"


def apply_modifiers(value: float, modifiers: tuple[Term, ...]) -> float:
    degree = 1.0
    for modifier in reversed(modifiers):
        if modifier.role == "negation":
            if value > 0:
                value = max(MIN_NEGATED_POSITIVE_VALUE, min(-value, MAX_NEGATED_POSITIVE_VALUE))
            else:
                value *= NEGATED_NEGATIVE_FACTOR
            degree = 1.0 if degree == 1 else NEGATED_DEGREE_FACTOR
        else:
            degree *= modifier.value
    return value * degree
