"""The settings in shoprec.toml, as Pydantic models. Every setting has a default."""

import tomllib
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError
from tzlocal import get_localzone

from shoprec.config.models import RecommendSettings
from shoprec.config.push import PushSettings
from shoprec.config.rules import Rules
from shoprec.config.schedule import ScheduleSettings
from shoprec.config.section import Section
from shoprec.config.serving import ExportSettings, ServeSettings
from shoprec.config.sources import Source
from shoprec.errors import ShoprecError
from shoprec.messages import get_error_message
from shoprec.messages.sources import ERROR_LIST, SETTING_ERROR

SETTINGS_FILE_NAME = "shoprec.toml"


class SentimentSettings(Section):
    """The `[sentiment]` section."""

    alpha: float = Field(default=0.5, ge=0, le=1)
    lexicons: tuple[Path, ...] = ()


class FilterSettings(Section):
    """The `[filter]` section."""

    mode: Literal["on", "report", "off"] = "on"


class ExperimentSettings(Section):
    """The `[experiment]` section."""

    holdout: float = Field(default=0, ge=0, lt=1)


class Settings(Section):
    """The whole settings file."""

    timezone: ZoneInfo = Field(default_factory=get_localzone)
    sources: tuple[Source, ...] = ()
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    sentiment: SentimentSettings = Field(default_factory=SentimentSettings)
    filter: FilterSettings = Field(default_factory=FilterSettings)
    recommend: RecommendSettings = Field(default_factory=RecommendSettings)
    rules: Rules = Field(default_factory=Rules)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    experiment: ExperimentSettings = Field(default_factory=ExperimentSettings)
    exports: tuple[ExportSettings, ...] = ()
    push: PushSettings = Field(default_factory=PushSettings)

    def get_lexicon_paths(self, shop_directory: Path) -> list[Path]:
        return [shop_directory / path.expanduser() for path in self.sentiment.lexicons]


def load_settings(shop_directory: Path) -> Settings:
    """Read and validate the shop's settings file, or return the defaults if it has none."""
    path = shop_directory / SETTINGS_FILE_NAME
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {})
    except UnicodeDecodeError:
        raise ShoprecError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ShoprecError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        raise ShoprecError(f"{path} has an invalid setting: {format_validation_error(error)}.") from None


def format_validation_error(error: ValidationError) -> str:
    """Format each error as `setting: message`, without the input value, which may be a secret."""
    lines = []
    for detail in error.errors():
        location, message = ".".join(map(str, detail["loc"])), detail["msg"].removeprefix("Value error, ")
        if isinstance(cause := detail.get("ctx", {}).get("error"), ValueError):
            message = get_error_message(cause)
        lines.append(SETTING_ERROR(setting=location, error=message) if location else message)
    return ERROR_LIST(errors=lines)
