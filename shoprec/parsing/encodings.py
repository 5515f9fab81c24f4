"""Detection and naming of text encodings."""

import codecs
from collections.abc import Sequence

from shoprec.errors import InputError, UsageError
from shoprec.messages import parsing as messages

LEGACY_ENCODINGS = ("gb18030", "big5", "cp1252", "cp1251", "cp932")

_SUPERSET_CODECS = {"utf-8": "utf-8-sig", "gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_DISPLAY_NAMES = {
    "utf-8-sig": "UTF-8", "cp950": "Big5", "cp1252": "Windows-1252", "cp1251": "Windows-1251",
    "cp932": "Shift JIS",
}  # fmt: skip


class DecodingError(InputError):
    """Bytes that are invalid in the detected or specified encoding."""


def detect_encoding(sample: bytes, candidates: Sequence[str]) -> str:
    """Return the encoding of `sample`, which is UTF-8, UTF-16 or one of `candidates`, by default GB18030."""
    # Valid UTF-8 needs no detection, and the detector would misread short samples such as "20€" as another encoding.
    if sample.startswith(codecs.BOM_UTF8) or sample.decode(errors="ignore").encode() == sample:
        return "utf-8"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(candidates) == 1:
        return candidates[0]
    import chardet

    encoding = chardet.detect(sample, include_encodings=candidates, no_match_encoding="gb18030")["encoding"]
    if encoding is None:
        raise DecodingError(messages.UNDETECTED_ENCODING())
    return encoding


def resolve_codec(encoding: str) -> str:
    """Return the codec that decodes `encoding`, including its common extensions and a UTF-8 byte order mark."""
    try:
        "".encode(encoding)  # also rejects binary codecs such as base64
    except (LookupError, ValueError):
        raise UsageError(messages.UNKNOWN_ENCODING(encoding=encoding)) from None
    codec = codecs.lookup(encoding).name
    return _SUPERSET_CODECS.get(codec, codec)


def get_display_name(codec: str) -> str:
    return _DISPLAY_NAMES.get(codec, codec.upper())
