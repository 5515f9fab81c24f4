"""Export recommendations per e-mail address. The database stores no addresses, so they are read from order files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import unquote

from shoprec.config.atomic import write_atomically
from shoprec.config.serving import ExportSettings
from shoprec.errors import UsageError
from shoprec.export.spreadsheet import encode_csv_files, escape_formula, has_csv_header
from shoprec.serving.lookup import Lookup
from shoprec.store.connection import Row
from shoprec.store.identity.users import EMAIL_PATTERN, UserResolver
from shoprec.store.queries import exports

DEFAULT_LIST_LENGTH = 3
ITEM_FIELDS = ("item_id", "title", "price", "currency", "url", "image_url", "reason")
URL_FIELDS = ("url", "image_url")
HEADER_PREFIX = "email,fallback,item_id_1,"
MAX_FILE_BYTES = 50_000_000  # Klaviyo's limit on an upload
MAX_FIELD_BYTES = 255  # Mailchimp clips a longer text field
NON_ASCII_ESCAPES_PATTERN = re.compile("(?:%[89a-f][0-9a-f])+", re.IGNORECASE)


def write_mail_merge(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    """Write one row per address in `export.orders`, skipping invalid, erased and opted-out addresses."""
    from shoprec.importer.files import read_addresses

    user_ids_by_address, opted_out = defaultdict[str, list[str]](list), set()
    for orders_path in export.orders:
        for user_id, raw_address, has_opted_out in read_addresses(orders_path).itertuples(index=False):
            address = raw_address.strip().lower()
            user_ids_by_address[address] += [user_id] if isinstance(user_id, str) else []
            if has_opted_out:
                opted_out.add(address)

    resolver, lookup, length = UserResolver(connection), Lookup(connection), export.n or DEFAULT_LIST_LENGTH
    aliases_by_address = {
        address: [*resolver.get_stored_aliases(address), *user_ids] for address, user_ids in user_ids_by_address.items()
    }
    forgotten = resolver.find_forgotten([alias for aliases in aliases_by_address.values() for alias in aliases])
    skip_counts, omitted_urls = Counter[str](), set[str]()

    def iter_rows() -> Iterator[list[object]]:
        for address, aliases in aliases_by_address.items():
            if not EMAIL_PATTERN.fullmatch(address):
                skip_counts["not an e-mail address"] += 1
            elif forgotten.intersection(aliases):
                skip_counts["a forgotten shopper"] += 1
            elif address in opted_out:
                skip_counts["declined marketing mail"] += 1
            elif not (items := recommend_items(aliases)):
                skip_counts["no product to offer"] += 1
            else:
                values = [fit_value(field, item[field]) for item in items for field in ITEM_FIELDS]
                padding = [None] * (length * len(ITEM_FIELDS) - len(values))
                yield [address, int(all(item["fallback"] for item in items)), *values, *padding]

    def fit_value(field: str, value: object) -> object:
        """Shorten `value` to `MAX_FIELD_BYTES`. A URL that does not fit is omitted, since a part of it is broken."""
        if not isinstance(value, str) or len(value.encode()) < MAX_FIELD_BYTES:
            return value
        if field not in URL_FIELDS:
            return _truncate_text(escape_formula(value))
        if len((url := _shorten_url(value)).encode()) <= MAX_FIELD_BYTES:
            return url
        omitted_urls.add(value)
        return None

    def recommend_items(aliases: list[str]) -> list[Row]:
        """Recommend for the first known alias. The address takes precedence over the user ids in its rows."""
        return lookup.recommend(user=next(filter(resolver.get_user_refs, aliases), aliases[0]), n=length)

    header = ["email", "fallback", *(f"{field}_{rank}" for rank in range(1, length + 1) for field in ITEM_FIELDS)]
    row_count, part_paths = _write_parts(path, export.path, encode_csv_files(header, iter_rows(), MAX_FILE_BYTES))
    notes = [f"Skipped {address_count:,}: {reason}." for reason, address_count in skip_counts.items()]
    if part_paths:
        notes.append(f"Klaviyo takes 50 MB per file, so the rows continue in {', '.join(map(str, part_paths))}.")
    if omitted_urls:
        notes.append(f"Left out {len(omitted_urls):,} of the URLs: over Mailchimp's limit of {MAX_FIELD_BYTES} bytes.")
    if not exports.has_links(connection):
        notes.append("No product has a link. Crawl the shop with `shoprec crawl URL` to get them, and export again.")
    return row_count, notes


def _write_parts(first_path: Path, target: Path, parts: Iterable[tuple[bytes, int]]) -> tuple[int, list[Path]]:
    """Write the first part to `first_path` and the others beside `target`. Return the row count and the others' paths.

    The surplus parts of an earlier, longer export are deleted.
    """
    candidate_paths = (target.with_stem(f"{target.stem}.part{number}") for number in count(2))
    (first_content, row_count), *other_parts = parts
    first_path.write_bytes(first_content)
    part_paths = []
    for (content, part_row_count), part_path in zip(other_parts, candidate_paths, strict=False):
        if part_path.exists() and not has_csv_header(part_path, HEADER_PREFIX):
            raise UsageError(f"{part_path} exists and is no earlier mail merge. Export to another file.")
        with write_atomically(part_path, private=True) as temporary_path:
            temporary_path.write_bytes(content)
        part_paths.append(part_path)
        row_count += part_row_count
    while has_csv_header(stale_path := next(candidate_paths), HEADER_PREFIX):
        stale_path.unlink()
    return row_count, part_paths


def _truncate_text(text: str) -> str:
    if len(encoded := text.encode()) <= MAX_FIELD_BYTES:
        return text
    return encoded[: MAX_FIELD_BYTES - len("…".encode())].decode(errors="ignore") + "…"


def _shorten_url(url: str) -> str:
    """Decode the percent-encoded UTF-8 in `url` if it is too long. A browser encodes it again."""
    if len(url.encode()) <= MAX_FIELD_BYTES:
        return url
    decoded = NON_ASCII_ESCAPES_PATTERN.sub(lambda match: unquote(match[0]), url)
    return url if "\N{REPLACEMENT CHARACTER}" in decoded else decoded
