"""The matrix key `settings`: server options for the instances."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator

from ansible_collections.labkit.lab.plugins.module_utils.option_files import OPTION_NAME
from labkit.validation import FieldError, normalize_keys, parse_size

BUFFER_POOL_OPTION = "innodb_buffer_pool_size"
REDO_LOG_OPTIONS = ("innodb_redo_log_capacity", "innodb_log_file_size")
_DEFAULT_BUFFER_POOL_BYTES = 128 << 20
_MIN_BUFFER_POOL_BYTES = 6 << 20

# With these, an instance would leave its private directory or port, and could write over a real server's files.
_RESERVED_OPTIONS = (
    *("basedir", "datadir", "tmpdir", "socket", "pid_file", "log_error", "port", "bind_address", "user", "init_file"),
    *("chroot", "skip_networking", "skip_grant_tables", "innodb_data_home_dir", "innodb_log_group_home_dir"),
    *("innodb_undo_directory", "innodb_temp_tablespaces_dir", "innodb_doublewrite_dir", "innodb_tmpdir"),
    *("innodb_directories", "aria_log_dir_path", "daemonize"),
)
_OUTPUT_FILE_OPTION = re.compile(r"^log_bin$|_index$|^relay_log$|_log_file$|_file_path$|_basename$|pool_filename$")


def is_reserved_option(name: str) -> bool:
    """Return whether labkit sets the option `name` itself, to keep each instance private."""
    # MariaDB takes any unique prefix of an option's name. One of these prefixes is an option in its own right.
    return any(reserved.startswith(name) for reserved in _RESERVED_OPTIONS) and name != "innodb_doublewrite"


def get_plain_name(name: str) -> str:
    """Return the option `name` without the prefixes that leave the option the same.

    >>> get_plain_name("loose_skip_log_bin"), get_plain_name("sync_binlog")
    ('log_bin', 'sync_binlog')
    """
    return re.sub(r"^(loose_)?(skip_|disable_|enable_)?", "", name)


def validate_settings(raw_settings: dict[str, str | None]) -> dict[str, str | None]:
    """Return `raw_settings` with normalized names and sizes. Raise FieldError for an option that breaks isolation."""
    for name in raw_settings:
        if not OPTION_NAME.fullmatch(name):
            raise FieldError(f'"{name}" is not the name of a server option', name)
    settings = normalize_keys(raw_settings)
    for name, value in settings.items():
        base_name = name.removeprefix("loose_")
        if is_reserved_option(base_name):
            raise FieldError(f"labkit sets {name} itself, to keep each instance private", name)
        if _OUTPUT_FILE_OPTION.search(base_name) and "/" in (value or ""):
            raise FieldError(
                f"{name} must be a plain file name, without /: an instance writes only in its own directory", name
            )
        if base_name.endswith("_size") and value and not re.fullmatch(r"\d+[KMG]?", value):
            with suppress(FieldError):  # a server would reject "64 MB", or read "1.5G" as 1
                settings[name] = str(parse_size(value))
    if BUFFER_POOL_OPTION in settings:
        try:
            size = parse_size(settings[BUFFER_POOL_OPTION])
        except FieldError as error:
            raise FieldError(str(error), BUFFER_POOL_OPTION) from None
        if size < _MIN_BUFFER_POOL_BYTES:
            raise FieldError(f"{BUFFER_POOL_OPTION} must be at least 6M, got {size} bytes", BUFFER_POOL_OPTION)
        settings[BUFFER_POOL_OPTION] = f"{size >> 20}M"
    return settings


Settings = Annotated[dict[str, str | None], AfterValidator(validate_settings)]


def get_buffer_pool_bytes(settings: Mapping[str, str | None]) -> int:
    return parse_size(settings.get(BUFFER_POOL_OPTION, _DEFAULT_BUFFER_POOL_BYTES))


def get_redo_log_bytes(settings: Mapping[str, str | None]) -> int:
    """Return the size of the redo log that `settings` ask for, or 0 if they leave it at the server's default."""
    with suppress(FieldError, ValueError):  # the server reports an invalid value
        if capacity := settings.get("innodb_redo_log_capacity"):
            return parse_size(capacity)
        if file_size := settings.get("innodb_log_file_size"):
            return parse_size(file_size) * int(settings.get("innodb_log_files_in_group") or 1)
    return 0
