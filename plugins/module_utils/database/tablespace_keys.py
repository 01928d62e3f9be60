"""Which keys the tablespaces in a datadir are encrypted with, and whether a given key decrypts them."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from ..system.aes import apply_aes
from .flavours.registry import get_flavour
from .innodb_pages import PageLayout, get_page_type, read_layout

_TABLESPACE_PATTERNS = ("ibdata1", "undo*[0-9]", "*.ibd", "*.ibu", "*/*.ibd")
# On the first page. MariaDB: a salt, the oldest key version and the key's id.
_MARIADB_HEADER = re.compile(rb"s\x0e\x0cREt\x01\x10(.{16})(.{4})(.{4})", re.DOTALL)
# MySQL: the master key's number and server, the tablespace's own key under it, and the checksum of that key.
_MYSQL_HEADER = re.compile(rb"lCC(.{4})([0-9a-f-]{36})(.{64})(.{4})", re.DOTALL)
_INODE_PAGE_INDEX, _INODE_PAGE_TYPE, _INODE_MAGIC = 2, 3, (97937874).to_bytes(4, "big")
_SAMPLE_BYTES = 128
_CRC32C_POLYNOMIAL = 0x82F63B78


@dataclass(frozen=True)
class KeyUse:
    """The tablespace at `path` is encrypted with the key `key_name`."""

    key_name: str
    path: Path
    is_decrypted_by: Callable[[bytes], bool] | None  # None if no page has known plaintext to test a key on


def find_key_uses(flavour: str, datadir: Path) -> Iterator[KeyUse]:
    """Yield the key of each encrypted tablespace in `datadir`, by reading its files."""
    read_key_use = _read_keyring_use if get_flavour(flavour).has_keyring else _read_key_file_use
    for path in sorted({path for pattern in _TABLESPACE_PATTERNS for path in datadir.glob(pattern)}):
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
            layout = read_layout(path)
            if key_use := read_key_use(path, layout, partial(_read_page, file.fileno(), layout)):
                yield key_use


def _read_page(descriptor: int, layout: PageLayout, index: int) -> bytes:
    return os.pread(descriptor, layout.page_bytes, index * layout.page_bytes).ljust(layout.page_bytes, b"\0")


def _read_key_file_use(path: Path, layout: PageLayout, read_page: Callable[[int], bytes]) -> KeyUse | None:
    first_page = read_page(0)
    header = _MARIADB_HEADER.search(first_page)
    if not header:
        return None
    salt, oldest_version, key_name = header[1], int.from_bytes(header[2], "big"), str(int.from_bytes(header[3], "big"))
    page = read_page(_INODE_PAGE_INDEX)[: 2 * _SAMPLE_BYTES]
    if get_page_type(page) == _INODE_PAGE_TYPE and layout.get_key_version(page):
        return KeyUse(key_name, path, partial(_can_decrypt_inode_page, layout, salt, first_page[34:38], page))
    return KeyUse(key_name, path, None) if oldest_version else None


def _can_decrypt_inode_page(layout: PageLayout, salt: bytes, space_id: bytes, page: bytes, key: bytes) -> bool:
    """Return whether `key` decrypts `page`, the inode page of a MariaDB tablespace.

    The known plaintext is `space_id` in a full_crc32 page, and the first inode's magic number in an older one.
    """
    start, offset, expected = (26, 34, space_id) if layout.is_full_crc32 else (38, 110, _INODE_MAGIC)
    iv = struct.pack("<IIQ", int.from_bytes(space_id, "big"), _INODE_PAGE_INDEX, int.from_bytes(page[16:24], "big"))
    page_key = apply_aes("ecb", key, salt, encrypt=True)
    decryptions = (apply_aes(mode, page_key, page[start : start + _SAMPLE_BYTES], iv=iv) for mode in ("cbc", "ctr"))
    return any(plaintext.startswith(expected, offset - start) for plaintext in decryptions)


def _read_keyring_use(path: Path, _layout: PageLayout, read_page: Callable[[int], bytes]) -> KeyUse | None:
    header = _MYSQL_HEADER.search(read_page(0))
    if not header:
        return None
    key_name = f"INNODBKey-{header[2].decode()}-{int.from_bytes(header[1], 'big')}"
    return KeyUse(key_name, path, partial(_can_decrypt_tablespace_key, header[3], int.from_bytes(header[4], "big")))


def _can_decrypt_tablespace_key(encrypted_key: bytes, checksum: int, master_key: bytes) -> bool:
    return _compute_crc32c(apply_aes("ecb", master_key, encrypted_key)) == checksum


def _compute_crc32c(data: bytes) -> int:
    """Return the CRC-32C checksum of `data`.

    >>> hex(_compute_crc32c(b"123456789"))
    '0xe3069283'
    """
    remainder = 0xFFFFFFFF
    for byte in data:
        remainder ^= byte
        for _index in range(8):
            remainder = remainder >> 1 ^ (_CRC32C_POLYNOMIAL if remainder & 1 else 0)
    return remainder ^ 0xFFFFFFFF
