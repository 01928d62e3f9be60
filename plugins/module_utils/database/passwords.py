"""Random passwords for the accounts that labkit creates."""

from __future__ import annotations

import secrets

# An upper-case letter, a lower-case letter, a digit and a symbol, for policies that count character classes.
_POLICY_PREFIX = "Lk7-"
_MIN_RANDOM_BYTES = 24


def generate_password(min_length: int = 0) -> str:
    """Return a random password of at least `min_length` characters that has every character class."""
    return _POLICY_PREFIX + secrets.token_urlsafe(max(min_length, _MIN_RANDOM_BYTES))
