"""Item features that are derived from catalog text. They need no events, so all splits of a dataset share them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shoprec.recommend.dataset import text, titles
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.records.categories import expand_categories

TEXT_NEIGHBOR_COUNT = 50
NUMBER_PATTERN = re.compile(r"\d+")


@dataclass(frozen=True)
class Catalog:
    """The item table, and the features that are computed from it on first use."""

    items: pd.DataFrame

    @cached_property
    def term_vectors(self) -> csr_array:
        """Items × terms: TF-IDF. Rows are normalized before the terms that occur in only one item are dropped."""
        return text.build_term_vectors(self.items)

    @cached_property
    def text_neighbors(self) -> csr_array:
        """Items × items: the cosines of each item's nearest neighbors by `term_vectors`."""
        return text.find_text_neighbors(self.term_vectors, self.items, TEXT_NEIGHBOR_COUNT)

    @cached_property
    def id_ranks(self) -> IntArray:
        """Per item, the position of its id in natural order. Shops number the products of one range consecutively."""
        padded_ids = [
            NUMBER_PATTERN.sub(lambda match: match[0].zfill(20), name) for name in self.items["item_id"].tolist()
        ]
        return np.argsort(sorted(range(len(padded_ids)), key=padded_ids.__getitem__)).astype(np.int32)

    @cached_property
    def category_codes(self) -> IntArray:
        """A code per item, or -1."""
        return _encode_names(self.items["category"])

    @cached_property
    def category_members(self) -> dict[str, IntArray]:
        """Per category name and path, in sorted order, the items that are in it or in one of its descendants."""
        paths = self.items["categories"] if "categories" in self.items else [""] * len(self.items)
        members, expand = defaultdict(list), cache(expand_categories)
        for item, keys in enumerate(map(expand, self.items["category"], paths)):
            for key in keys:
                members[key].append(item)
        return {key: np.array(members[key], np.int32) for key in sorted(members)}

    @cached_property
    def variant_groups(self) -> IntArray:
        """A code that the colors and sizes of one product share, or -1 for an item without variants."""
        pairs = zip(self.items["title"].tolist(), self.items["brand"].tolist(), strict=True)
        names = pd.Series([title and titles.get_variant_key(title, brand) for title, brand in pairs], dtype=str)
        return _encode_names(names.where(names.duplicated(keep=False), ""))

    @cached_property
    def non_merchandise(self) -> BoolArray:
        """A mask of postage, fees and gift cards, recognized by title, or by id if there is no title."""
        names = self.items["title"].where(self.items["title"] != "", self.items["item_id"])
        return np.array([titles.is_non_merchandise(name) for name in names.tolist()], bool)

    @cached_property
    def is_chinese(self) -> bool:
        item_titles = [title for title in self.items["title"].tolist() if title]
        return 2 * sum(map(titles.is_chinese, item_titles)) > len(item_titles)

    def get_item_indexes(self, ids: tuple[str, ...] | list[str]) -> IntArray:
        """Return the indexes of `ids` in order, skipping duplicates and unknown ids."""
        if not ids:
            return np.empty(0, np.intp)
        codes = pd.Index(self.items["item_id"]).get_indexer(pd.Index(dict.fromkeys(ids)))
        return np.asarray(codes[codes >= 0])


def _encode_names(names: "pd.Series[str]") -> IntArray:
    return pd.factorize(names.where(names != ""))[0].astype(np.int32)
