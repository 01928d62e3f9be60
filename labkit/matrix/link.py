"""The matrix key `link`: the speed of the network link between client and server."""

import re

from labkit.validation import FieldError

_BITS_BY_PREFIX = {"k": 10**3, "m": 10**6, "g": 10**9}
_MIN_BITS_PER_SECOND, _MAX_BITS_PER_SECOND = 10**5, 10**10


def parse_link_speed(text: object) -> int:
    """Parse `text` into bits per second.

    >>> parse_link_speed("100mbit"), parse_link_speed("1 Gbps")
    (100000000, 1000000000)
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kKmMgG])(?:(?i:bits?)(?:/s)?|bps|b/s)", str(text).strip())
    if not match:
        raise FieldError(f'"{text}" is not a speed in bits per second, such as 100mbit or 1gbit')
    bits_per_second = round(float(match[1]) * _BITS_BY_PREFIX[match[2].lower()])
    if not _MIN_BITS_PER_SECOND <= bits_per_second <= _MAX_BITS_PER_SECOND:
        raise FieldError(f"the speed must be from 100kbit to 10gbit, got {text}")
    return bits_per_second


def format_link_speed(bits_per_second: int) -> str:
    return f"{bits_per_second / 10**6:g}mbit"
