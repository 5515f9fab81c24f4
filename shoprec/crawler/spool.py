"""Buffers records on disk, so that the database is not locked while a site is read.

The records contain personal data, so the file has no name, and does not outlive this process.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, get_args

from shoprec.errors import InputError
from shoprec.messages.crawls import SPOOL_FAILED
from shoprec.records.source import Record

RECORD_TYPES = {record_type.__name__: record_type for record_type in get_args(Record)}


@contextmanager
def create_spool(url: str, work_directory: Path | None) -> Iterator[IO[bytes]]:
    """Yield a file for the records of `url`. Unless the block raises, it stays open for `read_records`."""
    try:
        with ExitStack() as on_error:
            spool = on_error.enter_context(TemporaryFile(dir=work_directory))
            yield spool
            spool.flush()
            on_error.pop_all()
    except OSError as error:
        raise InputError(SPOOL_FAILED(url=url, detail=error.strerror)) from None


def write_rows(spool: IO[bytes], rows: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """Append records, each given as the name of its class and its fields."""
    spool.write(json.dumps(rows).encode() + b"\n")


def read_records(spool: IO[bytes]) -> Iterator[Record]:
    with spool:
        spool.seek(0)
        for line in spool:
            yield from (RECORD_TYPES[type_name](**fields) for type_name, fields in json.loads(line))
