"""Detecting the options of a server or a workload that hold a secret, and redacting their values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

ValueT = TypeVar("ValueT")

REDACTED = "(hidden)"
_SECRET_NAME = re.compile(
    r"(password|passphrase|_pwd|_pass|sst_auth|access_key|role_id)$|^pwd$|passwd|secret|token(?!_size)|filekey"
)
_BOOLEAN_OPTION_NAMES = ("mysql_native_password", "validate_password", "disconnect_on_expired_password")
_URL_WITH_PASSWORD = re.compile(r"\w://[^/\s:@]*:[^/\s]+@")
# As in an option file, or in a server's "unknown variable 'name=value'".
_ASSIGNMENT = re.compile(r"(?<![\w.-])([\w.-]+) ?= ?")


def is_secret(name: str, value: object) -> bool:
    """Return whether the option `name` with `value` holds a secret.

    >>> is_secret("wsrep-sst-auth", "user:x"), is_secret("feedback_url", "https://a:b@example.org")
    (True, True)
    >>> is_secret("secure_auth", "ON"), is_secret("mysql_native_password", "ON")
    (False, False)
    """
    name = name.lower().replace("-", "_").removeprefix("loose_")
    if not value or name in _BOOLEAN_OPTION_NAMES:
        return False
    return bool(_SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(str(value)))


def list_secrets(options: Mapping[str, object]) -> set[str]:
    """Return the values in `options` that are secrets."""
    return {str(value) for name, value in options.items() if is_secret(name, value)}


def redact_options(options: Mapping[str, ValueT]) -> dict[str, ValueT | str]:
    return {name: REDACTED if is_secret(name, value) else value for name, value in options.items()}


def redact_text(text: str) -> str:
    """Return `text` with each line cut off after the first assignment of a secret.

    >>> redact_text("[ERROR] unknown variable 'wsrep_sst_auht_secret=a b'")
    "[ERROR] unknown variable 'wsrep_sst_auht_secret=(hidden)"
    """
    return re.sub(r".+", lambda line: _redact_line(line[0]), text)


def _redact_line(line: str) -> str:
    for assignment in _ASSIGNMENT.finditer(line):
        if is_secret(assignment[1], line[assignment.end() :]):
            return line[: assignment.end()] + REDACTED
    return line
