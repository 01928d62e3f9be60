"""The order of version strings. NVD defines none, and its versions follow no one scheme."""

import re
from functools import lru_cache

from labkit.cve.model import Criterion

SortKey = tuple[tuple[int, int, str], ...]

_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_DATE = re.compile(r"(19|20)\d\d([-./_]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])")
_PRERELEASES = ("dev", "alpha", "beta", "pre", "preview", "rc")

# What may follow a version's common prefix, in order: 1.0rc1 < 1.0 < 1.0a < 1.0.1.
_PRERELEASE, _END, _LETTERS, _NUMBER = range(4)
_ZERO = (_NUMBER, 0, "")


@lru_cache(maxsize=16384)
def get_sort_key(version: str) -> SortKey:
    """Return the key that orders `version`. Numbers compare as numbers, and trailing zeros do not count.

    >>> sorted(["10.11", "10.2.1", "10.2", "10.2rc1"], key=get_sort_key)
    ['10.2rc1', '10.2', '10.2.1', '10.11']
    >>> get_sort_key("10.2") == get_sort_key("10.2.0")
    True
    """
    key: list[tuple[int, int, str]] = []
    for token in [*_TOKEN.findall(version.lower().removeprefix("v")), ""]:
        if token.isdigit():
            digits = token.lstrip("0")
            key.append((_NUMBER, len(digits), digits))
            continue
        while key and key[-1] == _ZERO:
            key.pop()
        if token in _PRERELEASES:
            key.append((_PRERELEASE, _PRERELEASES.index(token), ""))
        else:
            key.append((_LETTERS if token else _END, 0, token))
    return tuple(key)


def list_bounds(criterion: Criterion) -> list[tuple[str, str]]:
    """Return the range of `criterion` as pairs such as `(">=", "10.5.0")`."""
    pairs = (
        (">=", criterion.start_including),
        (">", criterion.start_excluding),
        ("<=", criterion.end_including),
        ("<", criterion.end_excluding),
    )
    return [(sign, bound) for sign, bound in pairs if bound and bound not in ("*", "-")]


def is_within_bounds(version: str, bounds: list[tuple[str, str]]) -> bool | None:
    """Return whether `version` meets all `bounds`, or None if that depends on a bound of another scheme."""
    key, scheme = get_sort_key(version), _detect_scheme(version)
    is_comparable = True
    for sign, bound in bounds:
        if _detect_scheme(bound) != scheme:
            is_comparable = False
            continue
        bound_key = get_sort_key(bound)
        if not ("=" in sign if key == bound_key else (key < bound_key) == ("<" in sign)):
            return False
    return True if is_comparable else None


@lru_cache(maxsize=16384)
def _detect_scheme(version: str) -> str:
    if _DATE.fullmatch(version):
        return "date"
    return "number" if version.lower().removeprefix("v")[:1].isdigit() else "name"
