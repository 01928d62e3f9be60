"""Opens a dump, which may be compressed."""

from __future__ import annotations

import importlib
import io
from pathlib import Path

ZSTANDARD = "compression.zstd"  # needs Python 3.14, so a remote host is sent gzip instead
# The standard library's decompression modules, by the magic number of their format.
_MODULES_BY_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": ZSTANDARD,
    b"\x50\x2a\x4d\x18": ZSTANDARD,  # pzstd starts with a skippable frame
}


def get_compression_module(path: Path) -> str | None:
    """Return the name of the module that decompresses the file at `path`, or None if it is not compressed."""
    with path.open("rb") as file:
        head = file.read(8)
    return next((module for magic, module in _MODULES_BY_MAGIC.items() if head.startswith(magic)), None)


def open_dump(path: Path) -> io.BufferedIOBase:
    module = get_compression_module(path)
    return importlib.import_module(module).open(path) if module else path.open("rb")
