"""The artifact format, and the cost of scoring a loaded model."""

import json
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array

from shoprec.config.models import RecommendSettings
from shoprec.errors import ShoprecError
from shoprec.recommend.models import artifacts
from shoprec.recommend.models.item_cf import ItemCfRecommender
from shoprec.recommend.models.queries import QueryBatch, QueryItems
from shoprec.recommend.models.registry import load_model, train_model
from tests.helpers.datasets import build_dataset


@pytest.fixture
def model():
    return train_model("popular", build_dataset({"user": [0, 1], "item": [0, 1]}), RecommendSettings())


def test_artifact_holds_only_a_manifest_and_memory_mapped_arrays(model, tmp_path):
    model.save(tmp_path / "model")
    manifest = json.loads((tmp_path / "model/manifest.json").read_bytes())
    assert {path.name for path in tmp_path.rglob("*")} == {"model", "manifest.json", "0.npy", "1.npy"}
    assert (manifest["model"], manifest["format_version"], manifest["settings"]["top_n"]) == ("popular", 2, 15)
    assert isinstance(load_model(tmp_path / "model").state.item_factors.base, np.memmap)


def test_save_does_not_overwrite_an_artifact(model, tmp_path):
    model.save(tmp_path / "model")
    with pytest.raises(ShoprecError, match="new, writable directory"):
        model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert load_model(tmp_path / "model").name == "popular"


def test_incompatible_artifact_is_refused(model, tmp_path, monkeypatch):
    model.save(tmp_path)
    with pytest.raises(artifacts.ArtifactError, match="'popular', expected 'item-cf'"):
        ItemCfRecommender.load(tmp_path)
    monkeypatch.setattr(artifacts, "FORMAT_VERSION", 3)
    with pytest.raises(artifacts.ArtifactError, match="format_version is 2, expected 3"):
        load_model(tmp_path)


@pytest.mark.parametrize("name", ["auto", "item-cf", "svm-cf", "one-class"])
def test_memory_per_query_is_independent_of_user_count(name, tmp_path):
    user_count, item_count = 300_000, 10
    events = {"user": [0, 0, 1, 1, user_count - 1], "item": [0, 1, 1, 2, item_count - 1]}
    settings = RecommendSettings(repeats="allow", one_class={"factors": 2, "iterations": 1})
    train_model(name, build_dataset(events), settings).save(tmp_path)
    model = load_model(tmp_path)
    query_items = QueryItems(*np.array([[1], [2], [0], [0]]))
    queries = QueryBatch(np.arange(2), 3, csr_array((2, item_count)), np.ones(item_count, np.float32), query_items)
    model.score(queries)  # compile the kernels
    tracemalloc.start()
    model.score(queries)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < user_count
