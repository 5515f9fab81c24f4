"""The criterion by which two items may be called similar. Weaker text matches only contribute to scores."""

import numpy as np

from shoprec.recommend.dataset import text
from shoprec.recommend.dataset.catalog import Catalog
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.recommend.numeric.sparse import get_row_indexes

MIN_COSINE = 0.4  # below it, two titles typically share one word, such as a material
MIN_COSINE_IN_CATEGORY = 0.3
MIN_COSINE_WITH_SAME_HEAD = 0.15  # the titles end in the same term, which usually names the product type


class SimilarityCriterion:
    """Decides from their text whether two items are similar."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.head_codes = text.encode_head_terms(catalog.items)

    def get_similar_mask(self, sources: IntArray, targets: IntArray, cosines: FloatArray) -> BoolArray:
        """Mark the pairs of `sources` and `targets` that are similar, given the `cosines` of their term vectors."""
        conditions = [
            (codes[sources] >= 0) & (codes[sources] == codes[targets])
            for codes in (self.head_codes, self.catalog.category_codes)
        ]
        return cosines >= np.select(conditions, [MIN_COSINE_WITH_SAME_HEAD, MIN_COSINE_IN_CATEGORY], MIN_COSINE)

    def find_similar_pairs(self) -> tuple[IntArray, IntArray]:
        """Return the sources and the targets of the similar pairs in `catalog.text_neighbors`."""
        neighbors = self.catalog.text_neighbors
        sources = get_row_indexes(neighbors)
        is_similar = self.get_similar_mask(sources, neighbors.indices, neighbors.data)
        return sources[is_similar], neighbors.indices[is_similar]
