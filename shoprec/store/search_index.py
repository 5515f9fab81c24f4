"""The product search index. It holds folded text, which is matched by substring because Chinese has no spaces."""

import re
import unicodedata
from functools import cache
from sqlite3 import Connection

from shoprec.lexicon.normalization import HAN_RANGE, normalize_text

# Letters that have no Unicode decomposition, and dashes.
ASCII_EQUIVALENTS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i"} | dict.fromkeys("‐‑‒–—−", "-")
)
TERM_PATTERN = re.compile(rf"[{HAN_RANGE}]+|[^{HAN_RANGE}\s]+")


def fold_text(text: str) -> str:
    """Remove the differences of case, accents, character width and Chinese script."""
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


def split_terms(search_text: str) -> list[str]:
    """Fold `search_text`, and split it at spaces and between Chinese and other characters."""
    return list(dict.fromkeys(TERM_PATTERN.findall(fold_text(search_text))))


def rebuild_search_index(connection: Connection) -> None:
    """Index every row of `products`, in the caller's transaction. The SKUs include those of variants."""
    sql = """
        select
            product_no,
            printf('%s %s %s %s', title, brand, category, categories),
            printf('\n%s\n%s\n%s\n', item_id, sku, skus)
        from products left join (
            select product_no, group_concat(alias, '\n') as skus
            from alias_rows cross join product_refs on ref_no = product_ref where kind = 'sku' group by product_no
        ) using (product_no)
    """
    connection.execute("delete from search_index")
    connection.executemany(
        "insert into search_index values (?, ?, ?)",
        ((number, fold_text(text), fold_text(codes)) for number, text, codes in connection.execute(sql)),
    )


@cache
def _fold_character(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", normalize_text(character)).casefold())
    return "".join(part for part in decomposed if not unicodedata.combining(part)).translate(ASCII_EQUIVALENTS)
