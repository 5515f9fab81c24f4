"""Cut a quote from a review: the whole clause that holds an opinion, as it was written."""

import re
from functools import cache

from shoprec.lexicon.normalization import normalize_text

MAX_QUOTE_LENGTH = 200
MAX_UNSPLIT_LENGTH = 90  # a longer run without punctuation is split at its conjunctions
MAX_SENTENCE_LENGTH = 80

_CONJUNCTION = re.compile(
    r"\s(?=(?:but|although|though|however|whereas|(?:and|so|because) (?:i|it|they|the|this|these|my|you|now))\b)"
    r"|\s(?=\()|(?<=\))\s"
)
_LEADING_CONNECTIVE = re.compile(r"(?:but|and|so) +(?=(?:i|it|they|the|this|these|my)\b)", re.IGNORECASE)
_OUTER_PUNCTUATION = " \t\r\u3000*+-•:()"
# Two words, or three Chinese characters. A shorter clause is quoted with its sentence.
_STATEMENT = re.compile(r"\w \w|[\u3400-\u9fff]{3}")


def cut_quote(clause: str, sentence: str, term: str) -> str:
    """Return the quote for the lexicon `term` in `clause`. It starts or ends with … only if it had to be cut."""
    if len(clause) > MAX_UNSPLIT_LENGTH:
        splits = [match.start() for match in _CONJUNCTION.finditer(normalize_text(clause))]
        if splits and (offset := _find_term(clause, term)) >= 0:
            start = max((split for split in splits if split < offset), default=0)
            end = min((split for split in splits if split >= offset + len(term)), default=len(clause))
            clause = clause[start:end]
    elif len(clause) < len(sentence) <= MAX_SENTENCE_LENGTH and not _STATEMENT.search(clause):
        clause = sentence
    clause = clause.strip(_OUTER_PUNCTUATION)
    if connective := _LEADING_CONNECTIVE.match(clause):
        clause = clause[connective.end() :]
    if "(" in clause and clause.count("(") > clause.count(")") and f"{clause})" in sentence:
        clause += ")"
    return clause if len(clause) <= MAX_QUOTE_LENGTH else _truncate_clause(clause, _find_term(clause, term))


def _find_term(clause: str, term: str) -> int:
    """Return the offset of `term`, or -1. A term that starts with "not" may be written with a contraction."""
    match = _compile_term_pattern(term).search(normalize_text(clause))
    return match.start() if match else -1


@cache  # the lexicon has more terms than the cache of `re` holds
def _compile_term_pattern(term: str) -> re.Pattern[str]:
    words = map(re.escape, term.removeprefix("not ").split())
    return re.compile((r"\b" if term.isascii() else "") + r"\W+".join(words))


def _truncate_clause(clause: str, offset: int) -> str:
    """Return up to `MAX_QUOTE_LENGTH` characters of `clause` around `offset`, cut at spaces where possible."""
    start = max(0, min(offset - MAX_QUOTE_LENGTH // 2, len(clause) - MAX_QUOTE_LENGTH))
    end = start + MAX_QUOTE_LENGTH
    quote = clause[start:end]
    if start:
        quote = f"…{quote.partition(' ')[2] if ' ' in quote[:20] else quote[1:]}"
    if end < len(clause):
        quote = f"{quote.rpartition(' ')[0] if ' ' in quote[-20:] else quote[:-1]}…"
    return quote
