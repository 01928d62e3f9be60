"""Decodes a JSON feed of any size in chunks.

A streaming parser that passes every token to Python is slower than `json.load`. So the text is split between two
records, and each chunk is wrapped as a small feed for msgspec. A chunk parses only if the split is at a record
boundary, so a wrong split costs time and loses no data.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import IO

import msgspec

CHUNK_BYTES = 1 << 20
MAX_CHUNK_BYTES = 32 << 20

_REOPEN = b'{"vulnerabilities":['
_CLOSE = b"]}"


def decode_chunks[T](stream: IO[bytes], decode: Callable[[bytes], list[T]]) -> Iterator[list[T]]:
    """Yield the items of `stream` in batches. `decode` takes a complete feed and returns its `vulnerabilities`."""
    head = stream.read(CHUNK_BYTES)
    pending = head.removeprefix(codecs.BOM_UTF8)
    offset = len(head) - len(pending)
    item_count = 0
    try:
        # Reads that grow with the backlog keep the work linear when no cut can be made.
        while data := stream.read(max(CHUNK_BYTES, len(pending) // 2)):
            pending += data
            split_index = _find_last_separator(pending)
            items = _decode_if_complete(pending[:split_index] + _CLOSE, decode) if split_index else None
            if items:
                yield items
                item_count += len(items)
                offset += split_index + 1 - len(_REOPEN)
                pending = _REOPEN + pending[split_index + 1 :]
            elif len(pending) > MAX_CHUNK_BYTES:
                if split_index:
                    decode(pending[:split_index] + _CLOSE)  # raises the syntax error that stood in the way
                raise ValueError(f"not an NVD JSON 2.0 feed: no record ends within {MAX_CHUNK_BYTES >> 20} MB")
        yield decode(pending)
    except msgspec.ValidationError as error:
        raise ValueError(
            f"not an NVD JSON 2.0 feed: {_offset_error_position(error, 'vulnerabilities[', item_count)}"
        ) from error
    except msgspec.DecodeError as error:
        raise ValueError(_offset_error_position(error, "byte ", offset)) from error


def _find_last_separator(text: bytes) -> int:
    """Return the index of the last `, {"cve"` in `text`, or 0."""
    key = len(text)
    while (key := text.rfind(b'"cve"', 0, key)) > 0:
        comma = text.rfind(b",", max(0, key - 256), key)
        if comma > 0 and text[comma + 1 : key].strip() == b"{":
            return comma
    return 0


def _decode_if_complete[T](chunk: bytes, decode: Callable[[bytes], list[T]]) -> list[T] | None:
    try:
        return decode(chunk)
    except msgspec.DecodeError:
        # A cut inside a record can look like a missing field, so an error counts only if the syntax is whole.
        if _is_json(chunk):
            raise
        return None


def _is_json(chunk: bytes) -> bool:
    try:
        msgspec.json.decode(chunk, type=msgspec.Raw)
    except msgspec.DecodeError:
        return False
    return True


def _offset_error_position(error: Exception, label: str, offset: int) -> str:
    """Return the message of `error` with `offset` added to the position after `label`."""
    return re.sub(rf"(?<={re.escape(label)})\d+", lambda match: str(int(match[0]) + offset), str(error))
