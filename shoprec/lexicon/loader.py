"""Load the bundled lexicons and merge user lexicons into them."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

from shoprec.lexicon.files import read_opinion_terms
from shoprec.lexicon.normalization import build_search_keys
from shoprec.lexicon.terms import Role, Term, Topic

LEXICON_DIRECTORY = Path(__file__).parent
GRAMMAR_ROLES: set[Role] = {"negation", "degree", "excess", "contrast", "weight", "wish", "worry"}


def list_bundled_files() -> list[Path]:
    return sorted(LEXICON_DIRECTORY.glob("*/*.tsv"))


def load_terms(lexicon_paths: Sequence[Path] = ()) -> dict[str, Term]:
    """Return all terms by search key. Each file in `lexicon_paths` overrides the bundled terms and earlier files."""
    terms = dict(_load_bundled_terms())
    for path in lexicon_paths:
        for key, term in _index_terms(list(read_opinion_terms(path, load_topics()))).items():
            terms[key] = _merge_term(terms[key], term) if key in terms else term
    return terms


@cache
def load_topics() -> dict[str, Topic]:
    return {row["topic"]: Topic(row["aspect"], row["praise"], row["complaint"]) for row in _read_bundled_rows("topics")}


@cache
def load_function_words() -> frozenset[str]:
    return frozenset(row["function_word"] for row in _read_bundled_rows("function_words"))


def _merge_term(base: Term, override: Term) -> Term:
    """Apply the strength of `override`, and keep the attributes of `base` that a user lexicon cannot express."""
    if base.role in GRAMMAR_ROLES:
        return base
    role = base.role if base.role == "noun" else override.role
    return replace(base, role=role, value=override.value, topic=override.topic or base.topic)


@cache
def _load_bundled_terms() -> dict[str, Term]:
    topics = load_topics()
    terms = [
        term for path in sorted(LEXICON_DIRECTORY.glob("*/words.tsv")) for term in read_opinion_terms(path, topics)
    ]
    for row in _read_bundled_rows("nouns"):
        value, more, faster = (float(row[column] or 0) for column in ("alone", "more", "faster"))
        terms.append(Term(row["word"], "noun", value, topics.get(row["topic"]), more, faster))
    for row in _read_bundled_rows("grammar"):
        terms.append(Term(row["word"], cast(Role, row["role"]), float(row["value"] or 0), topics.get(row["topic"])))
    return _index_terms(terms)


def _index_terms(terms: list[Term]) -> dict[str, Term]:
    keys = build_search_keys([term.word for term in terms])
    return {key: term for key, term in zip(keys, terms, strict=True) if key}


def _read_bundled_rows(table_name: str) -> Iterator[dict[str, str]]:
    for path in sorted(LEXICON_DIRECTORY.glob(f"*/{table_name}.tsv")):
        lines = (line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
        yield from csv.DictReader(lines, delimiter="\t", restval="")
