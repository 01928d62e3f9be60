"""Reading a program's log: its new lines, and the cause of a failure."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from ..secret_options import redact_text

_ERROR_PATTERN = re.compile(
    r"\[ERROR\]|^(FATAL|PANIC|ERROR)|Error\b|error while loading|got signal|Assertion", re.MULTILINE
)
_IGNORED_OPTION = re.compile(r"unknown (?:variable|option) '(?:--)?loose[-_]([\w.-]+)|'([\w-]+)' was removed")
_MAX_LINES = 6


class LogTail:
    """Reads what is appended to `log` after this object is created, even if the log is rotated meanwhile."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._initial_sizes = {
            file_status.st_ino: file_status.st_size for file_status in (path.stat() for path in self._list_files())
        }

    def read_new_text(self) -> str:
        text = ""
        for path in self._list_files():
            with suppress(FileNotFoundError), path.open("rb") as file:
                file_status = path.stat()
                initial_size = self._initial_sizes.get(file_status.st_ino, 0)
                # A new file may be given an old one's inode.
                file.seek(initial_size if initial_size <= file_status.st_size else 0)
                text += file.read().decode(errors="replace")
        return text

    def _list_files(self) -> list[Path]:
        return list(self._log.parent.glob(f"{self._log.name}*"))


def get_log_size(log: Path) -> int:
    """Return the size of `log` in bytes, or 0 if it does not exist."""
    return log.stat().st_size if log.exists() else 0


def list_ignored_options(log_text: str) -> list[str]:
    """Return the options that a server ignored at its last start, by its error log `log_text`.

    >>> list_ignored_options("[Warning] unknown variable 'loose_query-cache-size=0'.")
    ['query_cache_size']
    """
    # An installer loads fewer plugins than the server, so only the lines since the previous shutdown count.
    last_start_text = re.split(r"Shutdown complete|initializing of server has completed", log_text)[-1]
    return sorted({"".join(names).replace("-", "_") for names in _IGNORED_OPTION.findall(last_start_text)})


def extract_error_lines(log: Path, offset: int = 0) -> str:
    """Return the first distinct error lines of `log` after the byte `offset`, or its last lines if there are none.

    Each line is redacted and starts with a newline and an indent, so that the result can be appended to a message.
    """
    lines = [line for line in log.read_bytes()[offset:].decode(errors="replace").splitlines() if line.strip()]
    error_lines = list(dict.fromkeys(line for line in lines if _ERROR_PATTERN.search(line)))
    return "".join(f"\n  {redact_text(line[:300])}" for line in error_lines[:_MAX_LINES] or lines[-_MAX_LINES:])
