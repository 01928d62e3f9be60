"""Finds the files of an encrypted server that may still hold rows in plaintext."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ...database.schemas import SYSTEM_SCHEMAS
from ...server import Server
from ...sql import Session

_BINARY_LOG_VARIABLES = ("log_bin_basename", "relay_log_basename")
_TEXT_LOG_VARIABLES = ("general_log_file", "slow_query_log_file", "server_audit_file_path")
_PLAIN_LOG_MAGIC = b"\xfebin"  # MySQL starts an encrypted log with \xfdbin
_START_ENCRYPTION_EVENT = 164  # MariaDB's second event in an encrypted log
_OTHER_ENGINE_SUFFIXES = {".MYD", ".MYI", ".MAD", ".MAI", ".CSV", ".ARZ"}
_REUSED_FILES = re.compile(r"ibdata\d+|undo_?\d+|.*\.dblwr")
_NEVER_ENCRYPTED = re.compile(r"aria_log\.\d+|column_stats\.MA[DI]|(general|slow)_log\.CSV")
_ENCRYPTED_WHEN_FULL = re.compile(r"ib_logfile\d+|#ib_redo\d+(_tmp)?|ibtmp1|temp_\d+\.ibt|mysql\.ibd")


def find_plaintext_files(admin: Session, server: Server, level: str) -> dict[str, str]:
    """Return the files of `server` that may hold plaintext at `level`, as a mapping of path to reason."""
    variables = admin.get_variables(*_BINARY_LOG_VARIABLES, *_TEXT_LOG_VARIABLES)
    reasons = {}
    for path in sorted(server.datadir.glob("*")) + sorted(server.datadir.glob("*/*")):
        if (reason := _get_plaintext_reason(path, level)) and path.is_file() and path.stat().st_size:
            reasons[str(path.parent if path.parent.name.startswith("#innodb_") else path)] = reason
    for path in find_plaintext_binary_logs(server.datadir, variables):
        reasons[str(path)] = "an unencrypted binary log; purge it when nothing needs it"
    for path in (server.datadir / variables[name] for name in _TEXT_LOG_VARIABLES if variables.get(name)):
        if path.is_file():
            reasons[str(path)] = "a text log"
    return reasons


def find_plaintext_binary_logs(datadir: Path, variables: Mapping[str, str]) -> list[Path]:
    """Return the unencrypted binary and relay logs in `datadir` and the directories that `variables` name.

    Logs that the server's index no longer lists are included.
    """
    stems = (datadir / variables[name] for name in _BINARY_LOG_VARIABLES if variables.get(name))
    paths = (path for directory in {datadir, *(stem.parent for stem in stems)} for path in directory.iterdir())
    return sorted(path for path in paths if re.fullmatch(r"\.\d{6,}", path.suffix) and is_plaintext_log(path))


def _get_plaintext_reason(path: Path, level: str) -> str | None:
    if _NEVER_ENCRYPTED.fullmatch(path.name):
        return "the server does not encrypt it"
    if path.suffix in _OTHER_ENGINE_SUFFIXES and path.parent.name not in SYSTEM_SCHEMAS:
        return "a table outside InnoDB"
    if level != "full" and (_REUSED_FILES.fullmatch(path.name) or _ENCRYPTED_WHEN_FULL.fullmatch(path.name)):
        return "only the level full encrypts it"
    if _REUSED_FILES.fullmatch(path.name) or path.name.startswith("#ib_redo"):
        return "pages written before encryption stay until they are reused"
    return None


def is_plaintext_log(log: Path) -> bool:
    """Return whether `log` is a binary or relay log that is not encrypted."""
    try:
        with log.open("rb") as file:
            header = file.read(4096)
    except (FileNotFoundError, IsADirectoryError):  # the server purges logs as it runs
        return False
    second_event_offset = 4 + int.from_bytes(header[13:17], "little")
    event_type = header[second_event_offset + 4 : second_event_offset + 5]
    return header.startswith(_PLAIN_LOG_MAGIC) and event_type != bytes([_START_ENCRYPTION_EVENT])
