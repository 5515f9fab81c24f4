import gettext
import json
import re
import tomllib
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from shoprec.export.integrations import build_plugin_zip


@pytest.fixture(scope="module")
def plugin_files():
    with ZipFile(BytesIO(build_plugin_zip())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_zip_has_one_directory_and_the_version_of_the_package(plugin_files):
    version = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert {name.partition("/")[0] for name in plugin_files} == {"shoprec"}
    assert f" * Version: {version}\n".encode() in plugin_files["shoprec/shoprec.php"]
    assert b"shoprec:refresh" in plugin_files["shoprec/assets/strip.js"]


def test_every_text_is_translated_with_its_placeholders(plugin_files):
    source = "".join(content.decode() for name, content in plugin_files.items() if name.endswith(".php"))
    texts = {text.replace("\\'", "'") for text in re.findall(r"(?:__|_e)\('((?:[^'\\]|\\.)*)', 'shoprec'\)", source)}
    assert len(texts) > 50
    texts.add(re.search(r"Description: (.*)", source)[1])
    block = json.loads(plugin_files["shoprec/block/block.json"])
    texts |= {f"block {field}\x04{block[field]}" for field in ("title", "description")}
    translations = gettext.GNUTranslations(BytesIO(plugin_files["shoprec/languages/shoprec-zh_CN.mo"]))
    for text in texts:
        translated = translations.gettext(text)
        assert re.search("[\u4e00-\u9fff]", translated), text
        assert sorted(re.findall(r"%[\d$]*\w", translated)) == sorted(re.findall(r"%[\d$]*\w", text))
