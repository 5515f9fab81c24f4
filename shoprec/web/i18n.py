"""Language negotiation, and Jinja's translation functions and locale-aware filters."""

from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

from babel import Locale, dates, negotiate_locale, numbers
from jinja2 import Environment

from shoprec.messages.translation import SOURCE_LANGUAGE, load_translations, translate_message

LANGUAGES = (SOURCE_LANGUAGE, "zh")
GETTEXT_DOMAIN = "dashboard"
MISSING_VALUE = "–"
MAX_CACHED_VALUES = 1024


def negotiate_language(*preferences: str) -> str:
    """Return the first supported language in `preferences`, each a language tag or an Accept-Language value.

    Quality weights are ignored, because browsers list languages in descending order.
    """
    tags = [entry.partition(";")[0].strip().lower() for entry in ",".join(preferences).split(",")]
    return negotiate_locale(tags, LANGUAGES, sep="-") or SOURCE_LANGUAGE


def install_locale(environment: Environment, language: str, timezone: ZoneInfo) -> None:
    """Add the gettext functions and the formatting filters for `language` to `environment`."""
    environment.add_extension("jinja2.ext.i18n")
    translations = load_translations(GETTEXT_DOMAIN, language)
    environment.install_gettext_translations(translations, newstyle=True)  # type: ignore[attr-defined]
    environment.globals.update(language=language, timezone=timezone)
    formatter = LocaleFormatter(language, timezone)
    cache_results = lru_cache(MAX_CACHED_VALUES, typed=True)  # Babel is slow enough to dominate a table of numbers
    environment.filters.update(
        translate=partial(translate_message, language=language),
        number=cache_results(formatter.format_number),
        signed=cache_results(formatter.format_signed),
        percent=formatter.format_percent,
        price=cache_results(formatter.format_price),
        day=cache_results(formatter.format_day),
        date=formatter.format_date,
        datetime=formatter.format_datetime,
        age=formatter.format_age,
    )


class LocaleFormatter:
    """Formats numbers and times with Babel. A timestamp given as `str` is in UTC, as the database stores it."""

    def __init__(self, language: str, timezone: ZoneInfo) -> None:
        self.locale = Locale(language)
        self.timezone = timezone

    def format_number(self, value: float | None, digits: int | None = None) -> str:
        """Format `value` with `digits` decimal places, or by default with as many as it has."""
        if value is None:
            return MISSING_VALUE
        if digits is None:
            return numbers.format_decimal(value, locale=self.locale, decimal_quantization=False)
        # round() resolves ties as the stored verdict texts do; Babel would round the decimal string half to even.
        return numbers.format_decimal(round(value, digits), "#,##0." + "0" * digits, self.locale)

    def format_signed(self, value: float, digits: int = 0) -> str:
        sign = "+" if value > 0 else "−" if value < 0 else ""
        return sign + self.format_number(abs(value), digits)

    def format_percent(self, fraction: float) -> str:
        return numbers.format_percent(fraction, locale=self.locale)

    def format_price(self, price: float | None, currency: str | None) -> str:
        if price is None:
            return ""
        if not currency:
            return self.format_number(price, 2)
        return numbers.format_currency(price, currency, locale=self.locale)

    def format_day(self, day: date) -> str:
        return dates.format_date(day, locale=self.locale)

    def format_date(self, timestamp: str | datetime) -> str:
        return dates.format_date(self._to_local_time(timestamp), locale=self.locale)

    def format_datetime(self, timestamp: str | datetime) -> str:
        """Format the date and the 24-hour time, omitting the current year."""
        local_time = self._to_local_time(timestamp)
        date_skeleton = "MMMd" if local_time.year == datetime.now(self.timezone).year else "yMMMd"
        return " ".join(
            dates.format_skeleton(skeleton, local_time, locale=self.locale) for skeleton in (date_skeleton, "Hm")
        )

    def format_age(self, timestamp: str | datetime) -> str:
        """Format the time since `timestamp`, such as "3 days ago". Less than a minute counts as one."""
        age = max(datetime.now(UTC) - self._to_local_time(timestamp), timedelta(minutes=1))
        return dates.format_timedelta(-age, threshold=1, add_direction=True, locale=self.locale)

    def _to_local_time(self, timestamp: str | datetime) -> datetime:
        if isinstance(timestamp, str):
            timestamp = datetime.fromisoformat(timestamp).replace(tzinfo=UTC)
        return timestamp.astimezone(self.timezone)
