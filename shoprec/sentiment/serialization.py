"""Convert what a shop has learned to and from bytes: one NumPy archive, with no pickle."""

import io
from dataclasses import fields

import numpy as np

from shoprec.sentiment.classifier import SentimentClassifier
from shoprec.sentiment.profile import ShopProfile


def serialize_models(classifier: SentimentClassifier | None, profile: ShopProfile) -> bytes:
    arrays = {
        field.name: getattr(model, field.name) for model in (classifier, profile) if model for field in fields(model)
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def deserialize_models(data: bytes) -> tuple[SentimentClassifier | None, ShopProfile]:
    """Return the classifier, if `data` has one, and the profile, which is empty if `data` has none."""
    if not data:
        return None, ShopProfile()
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    profile = ShopProfile(
        **{field.name: arrays.pop(field.name) for field in fields(ShopProfile) if field.name in arrays}
    )
    return SentimentClassifier(**arrays) if arrays else None, profile
