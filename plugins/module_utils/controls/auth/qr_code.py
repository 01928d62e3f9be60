"""Renders QR codes with libqrencode, a dependency of the PAM module.

The library is called in-process, so that a secret never appears on a command line.
"""

from __future__ import annotations

import ctypes
import struct
import zlib

from ...errors import TargetError

QRENCODE_LIBRARY = "libqrencode.so.4"
_MARGIN_MODULES = 4
_PIXELS_PER_MODULE = 6
_MEDIUM_CORRECTION = 1


class _QrSymbol(ctypes.Structure):
    _fields_ = (("version", ctypes.c_int), ("width", ctypes.c_int), ("data", ctypes.POINTER(ctypes.c_ubyte)))


class QrCode:
    def __init__(self, text: str, library: ctypes.CDLL) -> None:
        library.QRcode_encodeString8bit.restype = ctypes.POINTER(_QrSymbol)
        symbol = library.QRcode_encodeString8bit(text.encode(), 0, _MEDIUM_CORRECTION)
        if not symbol:
            raise TargetError(f"the text is too long for a QR code: {len(text.encode())} bytes")
        width, data = symbol.contents.width, symbol.contents.data
        span = range(-_MARGIN_MODULES, width + _MARGIN_MODULES)
        self._dark_modules = [
            [0 <= x < width and 0 <= y < width and bool(data[y * width + x] & 1) for x in span] for y in span
        ]
        library.QRcode_free(symbol)

    def render_for_terminal(self) -> str:
        """Return the code as text with two rows per line, in black on white regardless of the terminal's colours."""
        lines = (
            "".join(" ▄▀█"[2 * upper + lower] for upper, lower in zip(*self._dark_modules[row : row + 2]))
            for row in range(0, len(self._dark_modules) - 1, 2)
        )
        return "".join(f"\033[30;107m{line}\033[0m\n" for line in lines)

    def render_png(self) -> bytes:
        side_pixels = len(self._dark_modules) * _PIXELS_PER_MODULE
        rows = (
            b"\0" + b"".join((b"\0" if is_dark else b"\xff") * _PIXELS_PER_MODULE for is_dark in row)
            for row in self._dark_modules
        )
        chunks = (
            b"IHDR" + struct.pack(">IIB4x", side_pixels, side_pixels, 8),  # 8-bit grey
            b"IDAT" + zlib.compress(b"".join(row * _PIXELS_PER_MODULE for row in rows)),
            b"IEND",
        )
        framed_chunks = (
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
        )
        return b"\x89PNG\r\n\x1a\n" + b"".join(framed_chunks)
