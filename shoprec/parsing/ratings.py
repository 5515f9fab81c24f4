"""Parsers that convert a rating on any scale to 1 to 5 stars. Scaling is proportional: 8/10 and 80% are 4 stars."""

import re

from shoprec.messages import parsing as messages
from shoprec.parsing.numbers import MAX_SEARCH_LENGTH, parse_decimal, parse_number_strict
from shoprec.parsing.strings import ParseError, normalize_scalar, to_literal

MAX_STARS = 5
STAR_SYMBOLS = "★☆⭐"
STAR_WORDS = ("one|一星", "two|二星", "three|三星", "four|四星", "five|五星")

_NUMBER = r"\d{1,15}(?:[.,]\d{1,15})?"
_SCALED_RATING = re.compile(
    rf"(?P<rating>{_NUMBER})(?: ?%|(?: ?stars?| ?[星分])? ?(?:/|out of|of|von|sur|de) ?(?P<best>{_NUMBER})(?: stars)?)",
    re.IGNORECASE,
)


def parse_rating_strict(text: str) -> float | None:
    """Parse a rating that is from 1 to 5 or states its scale. Return None for 0, which means unrated."""
    text = normalize_scalar(text).replace("\ufe0f", "")
    rating: float | None
    best: float = MAX_STARS
    if match := _SCALED_RATING.fullmatch(text):
        rating, best = _convert_scaled_rating(match)
    elif not text.strip(STAR_SYMBOLS):
        rating = _count_filled_stars(text)
    else:
        rating = parse_number_strict(text.replace(",", "."))
    if not rating:
        return None
    if not (1 if best == MAX_STARS else 0) <= rating <= best:
        raise ParseError(messages.INVALID_RATING())
    return _scale_to_stars(rating, best)


def parse_rating(value: object, best: object = None, worst: object = None) -> float | None:
    """Return the rating in `value`, on the scale that it states, else up to `best`, else up to 5, 10 or 100.

    0 means unrated, unless `worst` is 0.
    """
    text = (to_literal(value) or "").lower()[:MAX_SEARCH_LENGTH]
    if match := _SCALED_RATING.search(text):
        rating, max_rating = _convert_scaled_rating(match)
    elif match := re.search(_NUMBER, text):
        rating = float(match[0].replace(",", "."))
        max_rating = parse_decimal(best) or (MAX_STARS if rating <= MAX_STARS else 10 if rating <= 10 else 100)
    else:
        star_count = _count_filled_stars(text) or _find_star_word(text)
        return float(star_count) if 1 <= star_count <= MAX_STARS else None
    if not max_rating or rating > max_rating or (rating == 0 and parse_decimal(worst) != 0):
        return None
    return round(_scale_to_stars(rating, max_rating), 9)  # removes floating-point error


def _scale_to_stars(rating: float, best: float) -> float:
    # The stored key of a review without an id includes its stars, so this expression must not change.
    return max(1.0, rating * MAX_STARS / best)


def _convert_scaled_rating(match: re.Match[str]) -> tuple[float, float]:
    """Return the rating and the maximum of its scale, which is 100 for a percentage."""
    return float(match["rating"].replace(",", ".")), float((match["best"] or "100").replace(",", "."))


def _count_filled_stars(text: str) -> int:
    return text.count("★") + text.count("⭐")


def _find_star_word(text: str) -> int:
    patterns = enumerate((rf"(?<![a-z])(?:{words})(?![a-z])" for words in STAR_WORDS), start=1)
    return next((star_count for star_count, pattern in patterns if re.search(pattern, text)), 0)
