"""Byte and text streams over an input file, with decompression and size limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, cast

from shoprec.errors import InputError
from shoprec.messages import parsing as messages
from shoprec.parsing.encodings import LEGACY_ENCODINGS, DecodingError, detect_encoding, get_display_name, resolve_codec

MB = 2**20
MAX_FILE_BYTES = 4096 * MB
MAX_WORKBOOK_BYTES = 1024 * MB  # decompressed
MAX_LINE_LENGTH = 16 * MB
# Real exports compress by a factor of 5 to 30. The ratio is checked during decompression, above the minimum size.
MAX_COMPRESSION_RATIO = 200
MIN_RATIO_CHECK_BYTES = 64 * MB
ENCODING_SAMPLE_BYTES = 16_000


class _ContentSummary(NamedTuple):
    """The result of one pass over the decompressed content."""

    encoding_sample: bytes  # the first non-ASCII lines, which may be anywhere in the file
    last_bytes: bytes
    byte_count: int


@dataclass
class InputFile:
    """A file, optionally gzipped, that can be opened repeatedly. The caller adds `path` to error messages."""

    path: Path
    encoding: str | None = None  # overrides detection
    candidate_encodings: Sequence[str] = LEGACY_ENCODINGS

    @cached_property
    def codec(self) -> str:
        return resolve_codec(self.encoding or detect_encoding(self._summary.encoding_sample, self.candidate_encodings))

    @property
    def ends_with_newline(self) -> bool:
        return self._summary.last_bytes.rstrip(b"\0").endswith((b"\n", b"\r"))

    @contextmanager
    def open_binary(self) -> Iterator[IO[bytes]]:
        if self.path.is_dir():
            raise InputError(messages.IS_DIRECTORY())
        if self.path.exists() and not self.path.is_file():
            raise InputError(messages.IS_DEVICE())
        try:
            with self.path.open("rb") as stream:
                self._check_byte_count(self.path.stat().st_size, MAX_FILE_BYTES)
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if stream.peek()[:2] == b"\x1f\x8b" else stream
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error):
            raise InputError(messages.CORRUPT_ARCHIVE()) from None
        except OSError as error:
            raise InputError(messages.CANNOT_OPEN(detail=error.strerror)) from None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        codec = self.codec
        with self.open_binary() as stream, io.TextIOWrapper(stream, codec) as text_stream:
            try:
                yield text_stream
            except UnicodeError:
                raise DecodingError(
                    messages.INVALID_ENCODING(
                        line_number=self._find_undecodable_line(), encoding=get_display_name(codec)
                    )
                ) from None

    def read_byte_prefix(self, byte_count: int) -> bytes:
        with self.open_binary() as stream:
            return stream.read(byte_count)

    def read_text_prefix(self, character_count: int) -> str:
        with self.open_text() as stream:
            return stream.read(character_count)

    def read_text(self, max_bytes: int) -> str:
        self._check_byte_count(self._summary.byte_count, max_bytes)
        with self.open_text() as stream:
            return stream.read()

    def buffer_workbook(self) -> IO[bytes]:
        """Read a workbook into memory, and check the decompressed size of its zip members."""
        buffer = io.BytesIO(b"".join(self._iterate_blocks(MAX_WORKBOOK_BYTES)))
        if zipfile.is_zipfile(buffer):
            with self.open_binary(), zipfile.ZipFile(buffer) as archive:  # open_binary translates BadZipFile
                self._check_byte_count(sum(member.file_size for member in archive.infolist()), MAX_WORKBOOK_BYTES)
        buffer.seek(0)
        return buffer

    @cached_property
    def _summary(self) -> _ContentSummary:
        sample, block, byte_count = b"", b"", 0
        for block in self._iterate_blocks(MAX_FILE_BYTES):
            byte_count += len(block)
            if len(sample) < ENCODING_SAMPLE_BYTES and not block.isascii():
                # An overlong line, as in minified JSON, may have been split inside a character.
                complete_block = block if len(block) < MAX_LINE_LENGTH else block.rpartition(b'"')[0]
                sample += b"".join(line for line in complete_block.splitlines(keepends=True) if not line.isascii())
        return _ContentSummary(sample, block[-4:], byte_count)

    def _find_undecodable_line(self) -> int:
        with (
            self.open_binary() as stream,
            io.TextIOWrapper(stream, self.codec, errors="replace") as text_stream,
            suppress(UnicodeError),  # the UTF-16 codec requires a byte order mark, regardless of `errors`
        ):
            return next((number for number, line in enumerate(iterate_lines(text_stream), 1) if "\ufffd" in line), 1)
        return 1

    def _iterate_blocks(self, max_bytes: int) -> Iterator[bytes]:
        byte_count = 0
        with self.open_binary() as stream:
            while block := stream.read(MB // 4) + stream.readline(MAX_LINE_LENGTH):
                byte_count += len(block)
                self._check_byte_count(byte_count, max_bytes)
                yield block

    def _check_byte_count(self, byte_count: int, max_bytes: int) -> None:
        if byte_count > max_bytes:
            raise InputError(messages.FILE_TOO_LARGE(megabytes=max_bytes // MB))
        if byte_count > max(MIN_RATIO_CHECK_BYTES, MAX_COMPRESSION_RATIO * self.path.stat().st_size):
            raise InputError(messages.COMPRESSION_TOO_HIGH(ratio=MAX_COMPRESSION_RATIO))


def iterate_lines(stream: IO[str]) -> Iterator[str]:
    """Yield the lines of `stream` without NULs, buffering at most `MAX_LINE_LENGTH` characters of one line."""
    return chain.from_iterable(map(io.StringIO, _iterate_line_blocks(stream)))


def _iterate_line_blocks(stream: IO[str]) -> Iterator[str]:
    while block := stream.read(MB // 32):
        line_remainder = stream.readline(MAX_LINE_LENGTH)
        if len(line_remainder) == MAX_LINE_LENGTH:
            raise InputError(messages.LINE_TOO_LONG(megabytes=MAX_LINE_LENGTH // MB))
        yield (block + line_remainder).replace("\0", "")  # fixed-width exports pad with NULs
