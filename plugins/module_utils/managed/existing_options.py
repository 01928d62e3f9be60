"""The options that a managed server's owner has set, and merging a control's options so as not to weaken them."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..database.option_strength import ORDERED_OPTIONS, is_weaker, parse_list, read_server_options
from ..errors import TargetError
from ..option_files import (
    SYSTEM_OPTION_FILES,
    USER_SETTINGS_FILE,
    OptionFiles,
    is_on,
    list_option_lines,
    parse_option,
    render_option,
)
from ..server import Server

_AUDIT_DEFAULTS = {
    "server_audit_logging": "OFF",
    "server_audit_output_type": "file",
    "server_audit_file_path": "server_audit.log",
    "server_audit_events": "",
}


class ExistingOptions:
    """The options of `server` that labkit did not set, from its option files and, if it runs, its variables."""

    def __init__(self, server: Server) -> None:
        live_file, main_file = Path(server.live_option_file), Path(server.main_option_file)
        paths = SYSTEM_OPTION_FILES if main_file in SYSTEM_OPTION_FILES else [main_file]
        groups = server.traits.list_option_groups(server.version)
        self.live = read_server_options([live_file])  # labkit's options, which the server reads at start-up
        self.configured = {  # the options in the owner's files
            option.name.replace("-", "_"): "ON" if option.value is None else option.value
            for option in OptionFiles([*paths, server.option_dir / USER_SETTINGS_FILE]).options
            if option.group in groups and option.file not in (live_file, get_startup_option_file(server))
        }
        self._running: dict[str, str] = {}
        if server.is_accepting_connections():
            with server.admin() as admin:
                running = admin.get_all_variables()
            self._running = {name: value for name, value in running.items() if name not in self.live}

    def get_value(self, name: str) -> str:
        """Return the running value of `name` unless labkit sets that, or else the one in the owner's files."""
        return self._running.get(name) or self.configured.get(name, "")

    def merge_into(self, text: str) -> str:
        """Return the option file `text` of a control, with nothing that would weaken or replace the owner's."""
        lines = []
        for line in text.splitlines(keepends=True):
            name, requested = parse_option(line.strip()) if list_option_lines(line) else ("", None)
            value = None if requested is None else self._merge_option(name.replace("-", "_"), requested)
            if value == requested:
                lines.append(line)
            elif value is not None:
                lines.append(render_option(name.replace("-", "_"), value))
        return "".join(lines)

    def _merge_option(self, name: str, requested: str) -> str | None:
        """Return the value to set for `name`, or None to leave the option to the owner."""
        if name in _AUDIT_DEFAULTS:
            return self._merge_audit_option(name, requested)
        if name == "server_audit_syslog_facility" and name in self.configured:
            return None
        if name in ORDERED_OPTIONS:
            return None if name in self.configured and is_weaker(name, requested, self.configured[name]) else requested
        existing = self.get_value(name)
        if existing and name == "tls_version":
            common_versions = ",".join(
                version for version in requested.split(",") if version.upper() in parse_list(existing)
            )
            if not common_versions:
                raise _build_conflict_error(
                    name, existing, requested, "set tls_version or tls_cipher to what it accepts"
                )
            return (
                None
                if common_versions != requested and parse_list(common_versions) == parse_list(existing)
                else common_versions
            )
        if (
            existing
            and name in ("ssl_cipher", "tls_ciphersuites")
            and not _list_ciphers(requested) <= _list_ciphers(existing)
        ):
            raise _build_conflict_error(name, existing, requested, "choose tls_cipher from those ciphers")
        if existing and name == "pam_use_cleartext_plugin" and is_on(existing) != is_on(requested):
            raise _build_conflict_error(
                name, existing, requested, "use auth_prompts: one_field for ON, and any other value for OFF"
            )
        return requested

    def _merge_audit_option(self, name: str, requested: str) -> str | None:
        """Return the value to set for the audit option `name`, or None to keep that of an existing audit log."""
        configured = {**_AUDIT_DEFAULTS, **self.configured}
        configured["server_audit_logging"] = "ON" if is_on(configured["server_audit_logging"]) else "OFF"
        running = self._running.get(name, "")
        if self._running.get("server_audit_logging") == "ON" and parse_list(running) != parse_list(configured[name]):
            raise TargetError(
                f"the server keeps an audit log with {name}={running}, but its option files give "
                f"{configured[name]!r}, so a restart would lose it; nothing was changed",
                remedy="put that value in an option file or in server_settings",
            )
        if configured["server_audit_logging"] == "OFF" or name == "server_audit_logging":
            return requested
        if name == "server_audit_output_type" and requested == "syslog" != configured[name].lower():
            raise _build_conflict_error(name, configured[name], requested, "set audit_output: file")
        if name == "server_audit_events" and is_weaker(name, configured[name], requested):
            return ",".join(sorted(parse_list(configured[name]) | parse_list(requested)))
        return None


def merge_with_existing_options(server: Server, files: Mapping[str, str]) -> dict[str, str]:
    """Return `files`, which are keyed by path, with no option that would weaken one of the server's own."""
    paths = [path for path in files if Path(path).parent == server.option_dir and Path(path).name != USER_SETTINGS_FILE]
    existing_options = ExistingOptions(server) if paths else None
    return {**files, **{path: existing_options.merge_into(files[path]) for path in paths if existing_options}}


def get_startup_option_file(server: Server) -> Path:
    """Return the path of the file whose options apply to one restart. The server reads it after labkit's others."""
    return Path(server.live_option_file).with_name("zzz-labkit-restart.cnf")


def _list_ciphers(specification: str) -> set[str]:
    """Return the names in the OpenSSL cipher list `specification`, and the ciphers before TLS 1.3 that it selects."""
    names = {name for name in specification.split(":") if name.startswith("TLS_")}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with suppress(ssl.SSLError):
        context.set_ciphers(specification)
        names.update(cipher["name"] for cipher in context.get_ciphers() if cipher["protocol"] != "TLSv1.3")
    return names


def _build_conflict_error(name: str, existing: str, requested: str, remedy: str) -> TargetError:
    return TargetError(
        f"the server has {name}={existing}, which the role would change to {requested}; nothing was changed",
        remedy=f"{remedy}, or change the server's own option first",
    )
