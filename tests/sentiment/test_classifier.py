import io

import numpy as np

from shoprec.sentiment.classifier import FOLD_COUNT, LEXICON_FEATURE_COUNT, assign_fold
from shoprec.sentiment.features import extract_ngrams
from shoprec.sentiment.serialization import deserialize_models


def test_hashes_and_folds_match_released_version():
    """A stored classifier is valid only while these values are unchanged."""
    expected_hashes = [263975, 665561, 1333812, 1944187, 1998618, 2978472, 3670137, 3750762, 4079933]
    assert extract_ngrams(["Comfortable 质量好"]).hashes.tolist() == expected_hashes
    assert [assign_fold(text) for text in ("good", "质量好", "x" * 40)] == [2, 0, 4]


def test_classifier_loads_released_field_names():
    buffer = io.BytesIO()
    weights, blend = np.ones((FOLD_COUNT, 1), dtype=np.float16), np.zeros((FOLD_COUNT, LEXICON_FEATURE_COUNT))
    np.savez_compressed(buffer, hashes=[7], weights=weights, blend=blend)
    classifier, profile = deserialize_models(buffer.getvalue())
    assert (classifier.hashes.tolist(), profile.term_keys.size, profile.phrases.size) == ([7], 0, 0)
