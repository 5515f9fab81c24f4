"""Change shoprec.toml and keep its comments. Each change is locked, validated and atomic."""

import tomllib
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from difflib import SequenceMatcher
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from pydantic import ValidationError

from shoprec.config import SETTINGS_FILE_NAME, Settings, format_validation_error, load_settings
from shoprec.config.atomic import write_atomically
from shoprec.config.sources import Source
from shoprec.errors import UsageError


class SettingsEditor:
    """Edits a parsed settings file. A `key` is a setting's dotted name, such as `schedule.cron`."""

    def __init__(self, document: tomlkit.TOMLDocument) -> None:
        self._document = document

    def set_value(self, key: str, value: Any) -> None:
        """Set a setting, or restore its default if `value` is None."""
        table, name = self._get_table(key)
        _update_table(table, {name: value})

    def add_to_list(self, key: str, value: str) -> None:
        table, name = self._get_table(key)
        if name not in table:
            table[name] = [value]
        elif value not in map(str, table[name]):  # a numeric id may be unquoted
            table[name].append(value)

    def remove_from_list(self, key: str, value: str) -> None:
        table, name = self._get_table(key)
        for index in reversed(range(len(table.get(name, ())))):
            if str(table[name][index]) == value:
                del table[name][index]

    def save_source(self, values: Mapping[str, Any]) -> None:
        """Add a source, or update the one with the same `url` or `files`. A None value removes that setting."""
        location = _get_location(values)
        sources = self._document.get("sources")
        if existing := next((source for source in sources or () if _get_location(source) == location), None):
            _update_table(existing, values)
            return
        source = {name: value for name, value in values.items() if value is not None}
        if sources is None:
            self._document["sources"] = [source]
        else:
            sources.append(source)

    def remove_source(self, location: str) -> None:
        """Remove the sources whose `url` or `files` is `location`."""
        sources = self._document.get("sources", ())
        for index in reversed(range(len(sources))):
            if _get_location(sources[index]) == location.rstrip("/"):
                del sources[index]
        if not sources:  # `sources = []` would conflict with a later [[sources]] table
            self._document.pop("sources", None)

    def _get_table(self, key: str) -> tuple[Any, str]:
        *sections, name = key.split(".")
        table: Any = self._document
        for section in sections:
            if section not in table:
                table[section] = {}
            table = table[section]
        return table, name


@contextmanager
def edit_settings(shop_directory: Path) -> Iterator[SettingsEditor]:
    """Yield an editor, and save its changes together. A shop without a settings file starts from the template.

    An invalid result raises `UsageError` and leaves the file unchanged.
    """
    path = (shop_directory / SETTINGS_FILE_NAME).resolve()  # a symbolic link stays one
    (shop_directory / "data").mkdir(parents=True, exist_ok=True)
    with FileLock(shop_directory / "data" / "settings.lock"):
        load_settings(shop_directory)  # reports a fault that the file already has
        text = path.read_text(encoding="utf-8-sig") if path.exists() else read_template()
        document = tomlkit.parse(text)
        try:
            yield SettingsEditor(document)
            edited_text = _restore_comments(text, document.as_string())
            Settings.model_validate(tomllib.loads(edited_text))
        except ValidationError as error:
            raise UsageError(f"The settings were not changed: {format_validation_error(error)}.") from None
        if edited_text != text:
            with write_atomically(path) as temporary_path:
                temporary_path.write_text(edited_text, encoding="utf-8")


def validate_setting(key: str, value: Any) -> None:
    """Raise `ValueError` unless `value` is valid for the setting `key`."""
    for name in reversed(key.split(".")):
        value = {name: value}
    Settings.model_validate(value)


def read_template() -> str:
    return files("shoprec.config").joinpath("template.toml").read_text(encoding="utf-8")


def _update_table(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if value is None:
            table.pop(name, None)
        elif isinstance(value, list) and isinstance(array := table.get(name), list):
            for _, start, end, new_start, new_end in reversed(_find_differences(list(map(str, array)), value)):
                for _ in range(start, end):  # in place, so that the other elements keep their comments
                    del array[start]
                for element in reversed(value[new_start:new_end]):
                    array.insert(start, element)
        elif table.get(name) != value:
            table[name] = value


def _restore_comments(text: str, edited_text: str) -> str:
    """Put back the comment lines that a removal took with it. One at the end of a table often describes the next."""
    lines, edited_lines = text.split("\n"), edited_text.split("\n")
    lost_comments = {line for line in set(lines) - set(edited_lines) if line.lstrip().startswith("#")}
    for _, start, end, new_start, _ in reversed(_find_differences(lines, edited_lines)):
        edited_lines[new_start:new_start] = [line for line in lines[start:end] if line in lost_comments]
    return "\n".join(edited_lines)


def _find_differences(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return [opcode for opcode in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if opcode[0] != "equal"]


def _get_location(values: Mapping[str, Any]) -> str:
    source = Source(url=values.get("url"), files=values.get("files"))
    return str(source.url or source.files).rstrip("/")
