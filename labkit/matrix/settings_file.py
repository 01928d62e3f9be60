"""The matrix key `settings_file`: a production server's option file, less the options that a lab cannot take."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator, TypeAdapter, ValidationInfo

from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.registry import FLAVOURS, get_flavour
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.option_files import OPTION_NAME, OptionEntry, OptionFiles
from ansible_collections.labkit.lab.plugins.module_utils.secret_options import is_secret
from labkit.matrix.controls import get_known_controls
from labkit.matrix.servers import ServerChoice
from labkit.matrix.settings import get_plain_name, is_reserved_option, validate_settings
from labkit.validation import FieldError, normalize_key
from labkit.workloads.base import ReadableFile

_MAX_FILE_BYTES = 1 << 20
_HOST_REASON = "tied to the host"
# Patterns of plain option names, by the reason why a lab omits them.
_OPTIONS_BY_REASON = {
    "replication": (
        *("server_id", "server_uuid", "*read_only", "*gtid*", "*slave*", "*replica*", "*relay*", "master_*"),
        *("*master_info*", "*source_info*", "source_*", "rpl_*", "report_*", "wsrep*", "pxc_*", "ndb*", "clone*"),
        *("binlog_do_db", "binlog_ignore_db", "auto_increment_*"),
    ),
    _HOST_REASON: (
        *("*_dir", "*_path", "*_port", "*_socket", "*_address", "mysqlx*", "plugin_load*", "early_plugin_load"),
        *("language", "large_pages", "memlock", "open_files_limit", "innodb_numa_interleave", "core_file", "console"),
        *("innodb_dedicated_server", "innodb_force_recovery", "proxy_protocol_networks", "offline_mode"),
    ),
    "query logs, which may be on only to record the workload": (
        *("general_log*", "slow_query_log*", "log_slow*", "long_query_time", "log_queries_not_*", "log_output"),
    ),
    "labkit sets them itself": (
        *("name_resolve", "performance_schema", "innodb_buffer_pool_dump*", "innodb_buffer_pool_load*"),
    ),
}
_TIME_ZONE_OFFSET = re.compile(r"[-+]\d\d?:\d\d|SYSTEM", re.IGNORECASE)  # a named zone needs the host's zone tables
_SERVER_GROUPS = {group for flavour in FLAVOURS.values() for group in flavour.list_option_groups("")}


class OptionSelection(NamedTuple):
    """What one server takes from an option file."""

    settings: dict[str, str | None]
    omitted_names: dict[str, list[str]]  # by reason


@dataclass(frozen=True)
class OptionFile:
    """The server options of the file at `path` and of those that it includes, for any flavour and series."""

    path: Path
    entries: tuple[OptionEntry, ...]
    missing_includes: tuple[str, ...]

    def select_options(self, server: ServerChoice) -> OptionSelection:
        """Return the options that a lab instance of `server` takes, and the names of those that it does not."""
        groups = get_flavour(server.flavour).list_option_groups(server.version)
        settings: dict[str, str | None] = {}
        omitted: dict[str, dict[str, None]] = defaultdict(dict)  # each value is an ordered set
        for entry in self.entries:
            name = normalize_key(entry.name)
            if entry.group == "galera":
                omitted["replication"][name] = None
            elif entry.group not in groups:
                is_for_series = not server.version and entry.group.rpartition("-")[0] in groups
                scope = "needs a server with that series" if is_for_series else f"is not for {server.name}"
                omitted[f"in [{entry.group}], which {scope}"][name] = None
            elif reason := _get_omission_reason(name, entry.value):
                omitted[reason][name] = None
                settings = override_settings(settings, {name: None})  # it still cancels an earlier skip-NAME
                del settings[name]
            elif name == "optimizer_switch" and settings.get(name):  # each line changes only the flags that it names
                flags = f"{settings[name]},{entry.value}".split(",")
                settings[name] = ",".join({flag.partition("=")[0].strip(): flag.strip() for flag in flags}.values())
            else:
                settings = override_settings(settings, validate_settings({name: entry.value}))
        if self.missing_includes:
            omitted["included, and not found beside the file"] = dict.fromkeys(self.missing_includes)
        return OptionSelection(settings, {reason: list(names) for reason, names in omitted.items()})


def override_settings(settings: dict[str, str | None], overrides: dict[str, str | None]) -> dict[str, str | None]:
    """Return `overrides` after those of `settings` that they do not set under any spelling."""
    overridden_names = set(map(get_plain_name, overrides))
    return {name: value for name, value in settings.items() if get_plain_name(name) not in overridden_names} | overrides


def _get_omission_reason(name: str, value: str | None) -> str | None:
    """Return why a lab omits the option `name` with `value`, or None if it takes it."""
    plain_name = get_plain_name(name)
    patterns_by_reason = {
        **{
            f"the control {control.name} sets them": control.server_options for control in get_known_controls().values()
        },
        **_OPTIONS_BY_REASON,
    }
    for reason, patterns in patterns_by_reason.items():
        if any(fnmatchcase(plain_name, pattern) for pattern in patterns):
            return reason
    if is_secret(name, value):
        return "secret"
    is_named_zone = plain_name == "default_time_zone" and not _TIME_ZONE_OFFSET.fullmatch(value or "")
    has_path = re.search(r"[/\\]", value or "") and plain_name != "init_connect"
    return _HOST_REASON if is_reserved_option(name) or is_named_zone or has_path else None


def read_option_file(path: Path) -> OptionFile:
    """Return the server options of the file at `path`. Raise FieldError, with the file and line, if one is invalid."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise FieldError(f"{path.name} is over {_MAX_FILE_BYTES >> 20} MiB, so it is not an option file")
    missing_includes = []

    def locate_include(including_file: Path, included_path: Path) -> Path:
        # The path itself would be this machine's file, and not the production server's.
        local_path = including_file.parent / included_path.name
        if not local_path.exists():
            missing_includes.append(str(included_path))
        return local_path

    try:
        entries = OptionFiles([path], locate_include=locate_include).options
    except (TargetError, OSError) as error:
        raise FieldError(str(error)) from None
    entries = [entry for entry in entries if re.sub(r"-[\d.]+$", "", entry.group) in {*_SERVER_GROUPS, "galera"}]
    if not entries:
        hint = f"; copy {' and '.join(missing_includes)} beside it" if missing_includes else ""
        raise FieldError(f"{path.name} has no option in a server's group, such as [mysqld]{hint}")
    for entry in entries:
        _validate_entry(entry)
    return OptionFile(path, tuple(entries), tuple(missing_includes))


def _validate_entry(entry: OptionEntry) -> None:
    location, name = f"{entry.file.name}:{entry.line}", normalize_key(entry.name)
    if not OPTION_NAME.fullmatch(entry.name):  # the message omits the line, which may hold a password
        raise FieldError(f"{location}: this line is not an option; write NAME = VALUE")
    if _get_omission_reason(name, entry.value):
        return
    if not (entry.value or "").replace("\t", " ").isprintable():
        raise FieldError(f"{location}: the value of {name} is not printable UTF-8 text")
    try:
        validate_settings({name: entry.value})
    except FieldError as error:
        raise FieldError(f"{location}: {error}") from None


def _parse_settings_file(raw_value: Any, info: ValidationInfo) -> OptionFile:
    return read_option_file(TypeAdapter(ReadableFile).validate_python(raw_value, context=info.context))


SettingsFile = Annotated[OptionFile, PlainValidator(_parse_settings_file)]
