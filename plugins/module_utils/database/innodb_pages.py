"""Reading the headers of InnoDB's pages, which are never encrypted."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .flavours.base import Flavour

_HEADER_BYTES = 38
_SPACE_FLAGS_OFFSET = 54
_FULL_CRC32_FLAG = 0x10
# Undo, index, R-tree, BLOB and compressed pages. A page that MySQL encrypts has another type.
_ROW_PAGE_TYPES = frozenset({2, 10, 11, 12, 14, 18, *range(22, 30), 17854, 17855, 34354})
_FULL_CRC32_COMPRESSED = 0x8000
_REDO_BLOCK_BYTES, _REDO_BLOCK_HEADER_BYTES, _REDO_HEADER_BYTES = 512, 12, 2048
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class PageLayout:
    page_bytes: int
    is_full_crc32: bool = False  # MariaDB's format since 10.5

    @classmethod
    def from_first_page(cls, page: bytes) -> PageLayout:
        flags = int.from_bytes(page[_SPACE_FLAGS_OFFSET : _SPACE_FLAGS_OFFSET + 4], "big")
        if flags & _FULL_CRC32_FLAG:
            return cls(512 << (flags & 15), is_full_crc32=True)
        size_shift = flags >> 1 & 15 or flags >> 6 & 15  # of ROW_FORMAT=COMPRESSED, or else of innodb_page_size
        return cls(512 << size_shift if size_shift else 16384)

    def get_key_version(self, page: bytes) -> int:
        """Return the key version that MariaDB encrypted `page` with, or 0 if it did not."""
        return int(struct.unpack_from(">I", page, 0 if self.is_full_crc32 else 26)[0])


def get_page_type(page: bytes) -> int:
    return int.from_bytes(page[24:26], "big")


def read_layout(path: Path) -> PageLayout:
    with path.open("rb") as file:
        return PageLayout.from_first_page(file.read(_SPACE_FLAGS_OFFSET + 4))


def count_plaintext_pages(path: Path, flavour: Flavour, layout: PageLayout) -> int:
    """Return how many pages of `path` are of a type that holds rows and are not encrypted, compressed or not."""
    page_count = 0
    for header in _read_page_headers(path, layout.page_bytes):
        page_type = get_page_type(header)
        if page_type in _ROW_PAGE_TYPES or (layout.is_full_crc32 and page_type & _FULL_CRC32_COMPRESSED):
            page_count += not flavour.has_encryption_threads or not layout.get_key_version(header)
    return page_count


def count_plaintext_redo_blocks(path: Path) -> int:
    """Return how many used blocks of MySQL's redo log `path` lack the encryption bit, the highest of their length."""
    block_count = 0
    with path.open("rb") as file:
        file.seek(_REDO_HEADER_BYTES)
        while chunk := file.read(_CHUNK_BYTES):
            lengths = zip(chunk[4::_REDO_BLOCK_BYTES], chunk[5::_REDO_BLOCK_BYTES])
            block_count += sum(_REDO_BLOCK_HEADER_BYTES < high << 8 | low <= _REDO_BLOCK_BYTES for high, low in lengths)
    return block_count


def _read_page_headers(path: Path, page_bytes: int) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        for offset in range(0, path.stat().st_size - _HEADER_BYTES, page_bytes):
            yield os.pread(file.fileno(), _HEADER_BYTES, offset).ljust(_HEADER_BYTES, b"\0")
