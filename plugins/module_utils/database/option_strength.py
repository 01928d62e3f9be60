"""Comparing values of a server option by how much they protect."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..option_files import is_on, read_option_values
from ..sql import STRICT_SQL_MODES, Session

_SWITCH_LEVELS = ("OFF", "ON", "FORCE", "FORCE_PLUS_PERMANENT")
_PLUGIN_OPTIONS = ("server_audit", "pam", "file_key_management", "simple_password_check", "validate_password")
_UNLIMITED_AT_ZERO = ("server_audit_file_rotations", "server_audit_query_log_limit")
_NUMERIC_OPTIONS = (
    *("simple_password_check_minimal_length", "validate_password_length", "validate_password.length"),
    *("innodb_encryption_threads", "server_audit_file_rotate_size", *_UNLIMITED_AT_ZERO),
)
# For these options a higher value protects more.
ORDERED_OPTIONS = ("innodb_encrypt_tables", *_PLUGIN_OPTIONS, *_NUMERIC_OPTIONS)
# For these options any other value counts as weaker.
_EXACT_OPTIONS = (
    *("ssl_ca", "ssl_cert", "ssl_key", "ssl_cipher", "tls_ciphersuites"),
    *("file_key_management_filename", "innodb_default_encryption_key_id"),
)
_PROTECTIVE_MODES = {*STRICT_SQL_MODES, "NO_AUTO_CREATE_USER"}


def is_weaker(name: str, value: str, reference: str) -> bool:
    """Return whether the option `name` protects less at `value` than at `reference`, or differs and has no order.

    Values that a server may round or respell never count as different.

    >>> is_weaker("tls_version", "TLSv1.2,TLSv1.3", "TLSv1.3"), is_weaker("server_audit_events", "", "CONNECT")
    (True, False)
    >>> is_weaker("local_infile", "ON", "OFF"), is_weaker("server_audit_file_rotate_size", "1000000", "100M")
    (True, True)
    """
    if name in ORDERED_OPTIONS:
        return _compute_rank(name, value) < _compute_rank(name, reference)
    if name == "tls_version":
        return not parse_list(value) <= parse_list(reference)
    if name == "server_audit_events":
        return bool(value) and not (reference and parse_list(reference) <= parse_list(value))
    if name == "sql_mode":
        return not parse_list(reference) & _PROTECTIVE_MODES <= parse_list(value)
    return value != reference and (name in _EXACT_OPTIONS or {value, reference} <= set(_SWITCH_LEVELS))


def parse_list(value: str) -> set[str]:
    """Return the upper-cased items of the comma-separated option value `value`."""
    return set(re.findall(r"[^,\s]+", value.upper()))


def read_server_options(paths: Iterable[Path]) -> dict[str, str]:
    """Return the options in labkit's own files `paths`, named as the server's variables are."""
    return {name.replace("-", "_"): value for name, value in read_option_values(paths, ["mysqld"]).items()}


def list_weakened_options(admin: Session, expected: Mapping[str, str]) -> list[str]:
    """Describe each of the `expected` options that is weaker in the running server."""
    if not expected:
        return []
    actual = admin.get_variables(*expected)
    plugins_query = (
        "SELECT LOWER(PLUGIN_NAME), LOAD_OPTION FROM information_schema.PLUGINS WHERE LOWER(PLUGIN_NAME) IN %s"
    )
    actual.update(admin.run(plugins_query, _PLUGIN_OPTIONS))
    return [
        f"{name} is {actual[name] or 'empty'}, not {value}"
        for name, value in expected.items()
        if name in actual and is_weaker(name, actual[name] or "", value)
    ]


def _compute_rank(name: str, value: str) -> float:
    """Return a number that orders the values of `name`, one of ORDERED_OPTIONS, from weakest to strongest."""
    if name not in _NUMERIC_OPTIONS:
        return _SWITCH_LEVELS.index(value.upper()) if value.upper() in _SWITCH_LEVELS else is_on(value)
    ((digits, suffix),) = re.findall(r"^(\d*)([KMG]?)", value.upper())
    amount = int(digits or 0) << 10 * " KMG".index(suffix or " ")
    return math.inf if name in _UNLIMITED_AT_ZERO and not amount else amount
