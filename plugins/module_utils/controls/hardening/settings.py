"""Checks of the server variables that hardening sets. The role and the audit share them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Callable

from ...sql import STRICT_SQL_MODES

Variables = Mapping[str, str]
SettingCheck = tuple[bool, str]  # whether the setting is safe, and the evidence

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 32
# Where MySQL has both its component and its plugin, it uses only the component.
_LENGTH_VARIABLES = ("validate_password.length", "validate_password_length", "simple_password_check_minimal_length")
_SHARED_DIRECTORIES = ("/", "/tmp", "/var/tmp", "/etc", "/home", "/root")


def check_local_infile(variables: Variables) -> SettingCheck:
    return variables["local_infile"] == "OFF", f"local_infile is {variables['local_infile']}"


def check_secure_file_priv(variables: Variables) -> SettingCheck:
    value = variables["secure_file_priv"]
    if not value:
        return False, "secure_file_priv is empty, so SQL can reach any file that the server can"
    directory = PurePosixPath(value)
    for name in ("datadir", "plugin_dir"):
        if PurePosixPath(variables[name]).is_relative_to(directory):
            return False, f"secure_file_priv is {value}, which holds the {name}"
    if str(directory) in _SHARED_DIRECTORIES:
        return False, f"secure_file_priv is {value}, which other programs use"
    return True, f"secure_file_priv is {value}"


def check_symbolic_links(variables: Variables) -> SettingCheck:
    value = variables.get("have_symlink", "NO")
    return value != "YES", f"have_symlink is {value}"


def check_password_validation(variables: Variables) -> SettingCheck:
    if "cracklib_password_check_dictionary" in variables:
        return True, "cracklib_password_check is loaded"
    name = next((name for name in _LENGTH_VARIABLES if name in variables), None)
    if name is None:
        return False, "no password validation is loaded"
    return int(variables[name]) >= MIN_PASSWORD_LENGTH, f"{name} is {variables[name]}"


def check_strict_mode(variables: Variables) -> SettingCheck:
    missing = [mode for mode in STRICT_SQL_MODES if mode not in variables["sql_mode"].split(",")]
    return not missing, f"sql_mode {'lacks' if missing else 'has'} {' and '.join(missing or STRICT_SQL_MODES)}"


SETTING_CHECKS: tuple[Callable[[Variables], SettingCheck], ...] = (
    check_local_infile,
    check_secure_file_priv,
    check_symbolic_links,
    check_password_validation,
    check_strict_mode,
)


def build_strict_sql_mode(current_mode: str, extra_modes: list[str]) -> str:
    """Return `current_mode` with the strict modes and `extra_modes` added.

    No mode is removed, because an application may rely on one such as ANSI_QUOTES.
    """
    return ",".join(sorted({*current_mode.split(","), *STRICT_SQL_MODES, *extra_modes} - {""}))
