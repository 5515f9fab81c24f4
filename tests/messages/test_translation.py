import subprocess
import sys
from string import Formatter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.messages import Message, diagnostics, runs, status
from shoprec.messages.message import TEMPLATES_BY_CODE
from shoprec.messages.translation import read_catalog, register_templates, translate_message
from tests.helpers.messages import LIST_PLACEHOLDERS, assert_translated, build_example_message

register_templates()

# Templates that consist of placeholders and punctuation only.
PUNCTUATION_ONLY = {
    "imports.error_list",
    "sources.setting_error",
    "sources.error_list",
    "sources.invalid_source",
    "runs.source_problem",
    "verdicts.verdict",
    "verdicts.tag_with_count",
    "diagnostics.name_list",
}


@pytest.fixture(scope="module")
def po_entries():
    return {entry.context: entry for entry in read_catalog("messages", "zh") if entry.id}


def get_placeholders(text):
    return {
        (name, None if name in LIST_PLACEHOLDERS else format_spec, conversion)
        for _, name, format_spec, conversion in Formatter().parse(text)
        if name is not None
    }


def test_po_file_has_exactly_the_defined_codes(po_entries):
    assert set(po_entries) == set(TEMPLATES_BY_CODE)


@pytest.mark.parametrize("code", TEMPLATES_BY_CODE)
def test_translation_matches_template_and_placeholders(po_entries, code):
    template, entry = TEMPLATES_BY_CODE[code], po_entries[code]
    if template.plural_text:
        assert entry.id == (template.text, template.plural_text)
        texts = [template.plural_text, *entry.string]
    else:
        assert entry.id == template.text
        texts = [entry.string]
    assert all(get_placeholders(text) == get_placeholders(template.text) for text in texts)


@pytest.mark.parametrize("code", sorted(set(TEMPLATES_BY_CODE) - PUNCTUATION_ONLY))
def test_chinese_rendering_contains_no_english_phrase(code):
    assert_translated(build_example_message(TEMPLATES_BY_CODE[code]))


def test_nested_messages_and_lists_are_translated():
    error = runs.ELIGIBLE_ITEMS_DROPPED(
        count=1, previous_count=1200, item_counts=[runs.ITEM_COUNT(count=1200), runs.SOLD_OUT_COUNT(count=1199)]
    )
    fault = status.RUN_FAILED(run_id=3, error=error)
    assert "The shop now has 1,200 products, 1,199 sold out." in translate_message(fault, "en")
    assert translate_message(fault, "zh").startswith(
        "第 3 次运行失败。可展示的商品只有 1 件，而上次运行有 1,200 件，因此沿用原有列表。"
        "店里现有 1,200 件商品，1,199 件已售罄。"
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text() | st.sampled_from(["{count}", "{0.__class__}", "%s", "{", "The filter is off."]))
def test_user_text_is_neither_translated_nor_formatted(text):
    message = diagnostics.TRUNCATED_NAME_LIST(names=[text, "B"], count=2)
    assert message == f"{text}, B and 2 more"
    assert translate_message(message, "zh") == f"{text}、B 及另外 2 个"


@pytest.mark.parametrize("text", ["It was interrupted.", Message("It was interrupted.", "runs.removed", {})])
def test_text_without_known_code_is_unchanged(text):
    assert translate_message(text, "zh") == "It was interrupted."


def test_import_does_not_load_babel():
    script = "import sys, shoprec.messages.translation; sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
