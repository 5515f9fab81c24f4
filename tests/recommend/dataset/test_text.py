import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.recommend.dataset import text
from tests.helpers.datasets import build_dataset


def build_catalog(titles):
    return build_dataset(items={"title": titles}).catalog


@pytest.mark.parametrize(
    "titles",
    [
        ["Steel teapot", "Steel ladder", "GLASS TEAPOTS", "Steel nails"],
        ["景德镇陶瓷茶壶", "纯棉短袖", "手工陶瓷茶壶套装", "不锈钢水壶"],
        ["ＵＳＢ数据线", "网线", "usb hub", "Desk"],
        ["茶 ", "茶叶罐", "tea 茶", "Desk"],
    ],
)
def test_nearest_neighbor_shares_title_terms(titles):
    assert build_catalog(titles).text_neighbors[[0]].toarray().argmax() == 2


def test_title_outweighs_description():
    items = {"title": ["walnut bowl", "walnut tray", "oak tray"], "description": ["", "", "like walnut"]}
    _, by_title, by_description = build_dataset(items=items).catalog.text_neighbors[[0]].toarray()[0]
    assert by_title > by_description > 0


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("ab s茶壶\0\n-é", max_size=12) | st.text(max_size=5), min_size=1, max_size=8))
def test_neighbors_are_exact_cosines(titles):
    catalog = build_catalog(titles)
    cosines = (catalog.term_vectors @ catalog.term_vectors.T).toarray()
    np.fill_diagonal(cosines, 0)
    assert catalog.text_neighbors.toarray() == pytest.approx(cosines, abs=1e-5)
    assert cosines.max() <= 1.0001


def test_bounded_search_finds_near_duplicates(monkeypatch):
    monkeypatch.setattr(text, "MAX_COMPARISONS", 1)
    catalog = build_catalog([f"cotton shirt model{number % 200} lot{number}" for number in range(400)])
    nearest = catalog.text_neighbors.toarray()
    assert nearest.argmax(axis=1).tolist() == [(number + 200) % 400 for number in range(400)]
    assert nearest.max(axis=1) == pytest.approx(
        (catalog.term_vectors[:200] * catalog.term_vectors[200:]).sum(axis=1)[0]
    )


@pytest.mark.parametrize(
    ("first_title", "second_title"),
    [
        ("Olive oil 500 ml", "Shampoo, 500ml"),
        ("Rug 120 x 80 cm", "Mirror 120x80cm"),
        ("Two-slice toaster", "Socks, two pairs"),
        ("Candles, set of 12", "SET/12 PENCILS"),
        ("Extra large towel XL", "Extra large dog bed (XL)"),
        ("Rice cooker, 6 cups", "Espresso cups x6"),
        ("Torch 400 lumens 3.7V", "Projector 400 lumens 3.7V"),
        ("Brush with handle for the bath", "Tent with porch for the beach"),
        ("NEW kettle, free UK delivery", "NEW hammock, free UK delivery"),
        ("Calendar 2031", "Trophy 2031"),
        ("大米 500克", "洗衣粉５００克"),
        ("牙刷六支装", "蜡烛六支装"),
        ("鞋架三层大号", "饭盒三层大号"),
        ("纸巾24包整箱", "薯片24包整箱"),
        ("2031新款官方正品雨伞包邮", "2031新款官方正品键盘包邮"),
    ],
)
def test_quantities_and_sales_phrases_create_no_similarity(first_title, second_title):
    assert build_catalog([first_title, second_title, "Desk", "Lamp"]).text_neighbors.nnz == 0


@pytest.mark.parametrize(
    "titles",
    [
        ["Pixel 8 case", "Pixel 9 charger", "Pixel 8 charger", "Desk"],
        ["Vitamin C tablets", "Vitamin D drops", "Vitamin C drops", "Desk"],
        ["Clip for XR58", "Clip for stands", "XR58 clip", "Desk"],
        ["Red teapot", "Red ladder", "Steel teapot", "Desk"],
        ["红色 茶壶", "红色 梯子", "陶瓷 茶壶", "书桌"],
    ],
)
def test_model_numbers_and_nouns_outweigh_other_terms(titles):
    assert build_catalog(titles).text_neighbors[[0]].toarray().argmax() == 2


@pytest.mark.parametrize(
    "items",
    [
        {"description": [f"{noun}. Orders leave our warehouse within days." for noun in ("Boils", "Swings", "Cuts")]},
        {"description": [f"本店所有商品支持无理由退换。{noun}" for noun in ("烧水", "休闲", "切菜")]},
        {
            "title": [f"{noun} | Harbor Goods" for noun in ("Kettle", "Hammock", "Knife")],
            "category": ["A1", "B2", "C3"],
        },
        {"title": [f"【山海百货】{noun}" for noun in ("水壶", "吊床", "菜刀")], "category": ["A1", "B2", "C3"]},
    ],
)
def test_boilerplate_creates_no_similarity(items):
    assert build_dataset(items={"title": ["Kettle", "Hammock", "Knife"]} | items).catalog.text_neighbors.nnz == 0


def test_title_segment_of_one_category_is_not_boilerplate():
    items = {"title": [f"Linen shirt - {name}" for name in ("Moss", "Sand", "Rust")], "category": ["A1"] * 3}
    assert build_dataset(items=items).catalog.term_vectors.shape[1] == 3
