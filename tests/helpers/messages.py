"""Example messages for every template."""

import re
from string import Formatter

import numpy as np

from shoprec.messages import runs
from shoprec.messages.translation import translate_message

LIST_PLACEHOLDERS = {"sentences", "tags", "names", "item_counts", "violations", "errors"}


def build_example_message(template):
    """Fill `template` with a list, a NumPy number or a nested message, as each format specification requires."""
    params = {}
    for _, name, format_spec, _ in Formatter().parse(template.text):
        if name in LIST_PLACEHOLDERS:
            params[name] = ["茶壶{0}", runs.INTERRUPTED()]
        elif format_spec:
            params[name] = np.int64(1200) if format_spec == "," else np.float32(4.25)
        elif name:
            params[name] = runs.INTERRUPTED()
    return template(**params)


def assert_translated(message):
    """Assert that `message` renders in Chinese without an English phrase, except in code and in quoted input."""
    translated = translate_message(message, "zh")
    assert re.search("[\u4e00-\u9fff]", translated), translated
    assert not re.search("[a-z]+ [a-z]+", re.sub(r"`.*?`|'.*?'|--\w+ \w+", "", translated)), translated
