"""The Ed25519 public key of a seed, as in RFC 8032. Targets have only the standard library, which lacks it."""

from __future__ import annotations

from functools import lru_cache
from hashlib import sha512

Point = tuple[int, int, int, int]  # in extended coordinates

_PRIME = 2**255 - 19
_CURVE_D = -121665 * pow(121666, -1, _PRIME) % _PRIME
_BASE_X = 15112221349535400772501151409588531511454012693041857206046113283949847762202
_BASE_Y = 4 * pow(5, -1, _PRIME) % _PRIME


def derive_public_key(seed: bytes) -> bytes:
    """Return the public key of `seed`, which MariaDB lets be of any length. The time taken depends on `seed`.

    >>> seed = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
    >>> derive_public_key(seed).hex()
    'd75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a'
    """
    scalar = int.from_bytes(sha512(seed).digest()[:32], "little") & (2**254 - 8) | 2**254
    point = (0, 1, 1, 0)
    for bit, multiple in enumerate(_list_base_multiples()):
        if scalar >> bit & 1:
            point = _add_points(point, multiple)
    inverse = pow(point[2], -1, _PRIME)
    x, y = point[0] * inverse % _PRIME, point[1] * inverse % _PRIME
    return (y | (x & 1) << 255).to_bytes(32, "little")


@lru_cache(maxsize=1)
def _list_base_multiples() -> list[Point]:
    multiples = [(_BASE_X, _BASE_Y, 1, _BASE_X * _BASE_Y % _PRIME)]
    for _index in range(254):
        multiples.append(_add_points(multiples[-1], multiples[-1]))
    return multiples


def _add_points(first: Point, second: Point) -> Point:
    (x1, y1, z1, t1), (x2, y2, z2, t2) = first, second
    differences, sums = (y1 - x1) * (y2 - x2), (y1 + x1) * (y2 + x2)
    t_term, z_term = 2 * _CURVE_D * t1 * t2 % _PRIME, 2 * z1 * z2
    e, f, g, h = sums - differences, z_term - t_term, z_term + t_term, sums + differences
    return e * f % _PRIME, g * h % _PRIME, f * g % _PRIME, e * h % _PRIME
