"""Translation of messages with gettext, at the time they are rendered."""

from functools import cache
from gettext import GNUTranslations, NullTranslations
from importlib import import_module
from io import BytesIO
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from shoprec import messages
from shoprec.messages.message import TEMPLATES_BY_CODE, Message, format_text

if TYPE_CHECKING:
    from babel.messages import Catalog

SOURCE_LANGUAGE = "en"
LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"


@cache
def register_templates() -> None:
    """Import every module of this package, which fills `TEMPLATES_BY_CODE`."""
    for module in iter_modules(messages.__path__, f"{messages.__name__}."):
        import_module(module.name)


def read_catalog(domain: str, language: str) -> "Catalog":
    """Merge the files shoprec/locale/<language>/<domain>/*.po."""
    from babel.messages import Catalog
    from babel.messages.pofile import read_po

    catalog = Catalog(language, fuzzy=False)
    for path in sorted((LOCALE_DIRECTORY / language / domain).glob("*.po")):
        with path.open("rb") as po_file:
            for entry in read_po(po_file, abort_invalid=True):
                if entry.id:
                    catalog[entry.id] = entry
    return catalog


@cache
def load_translations(domain: str, language: str) -> NullTranslations:
    """Compile the catalog of `domain` in memory. The source language needs no file."""
    if language == SOURCE_LANGUAGE:
        return NullTranslations()

    from babel.messages.mofile import write_mo

    compiled = BytesIO()
    write_mo(compiled, read_catalog(domain, language))
    compiled.seek(0)
    return GNUTranslations(compiled)


def translate_message(text: str, language: str) -> str:
    """Render a `Message` in `language`. A plain `str`, or a message with an unknown code, is returned unchanged."""
    if not isinstance(text, Message) or language == SOURCE_LANGUAGE:
        return text
    register_templates()
    if text.code not in TEMPLATES_BY_CODE:
        return text
    template, translations = TEMPLATES_BY_CODE[text.code], load_translations("messages", language)
    if template.plural_text:
        translated = translations.npgettext(
            template.code, template.text, template.plural_text, int(text.params["count"])
        )
    else:
        translated = translations.pgettext(template.code, template.text)
    return format_text(translated, {name: _translate_param(value, language) for name, value in text.params.items()})


def _translate_param(value: Any, language: str) -> Any:
    if isinstance(value, list):
        return [translate_message(element, language) for element in value]
    return translate_message(value, language)
