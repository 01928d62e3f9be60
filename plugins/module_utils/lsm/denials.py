"""Reads SELinux and AppArmor denials from auditd's log and the journal. Requires root."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..system.processes import run_command
from .state import get_context_type

_AUDIT_LOG_DIRECTORY = Path("/var/log/audit")


@dataclass(frozen=True)
class Denial:
    pid: int
    subject: str  # an SELinux context or an AppArmor profile
    text: str


def read_denials(start_time: float) -> list[Denial]:
    """Return the distinct denials since `start_time`, in seconds since the epoch.

    The kernel sends them to auditd if that is running, and otherwise to its own log, so both are read.
    """
    journal_command = ["journalctl", "--quiet", "--output=cat", f"--since=@{start_time:.6f}"]
    lines = run_command([*journal_command, "_TRANSPORT=kernel", "_TRANSPORT=audit"]).splitlines()
    return list(dict.fromkeys(parse_denials([*lines, *_read_audit_lines(start_time)])))


def parse_denials(lines: Iterable[str]) -> Iterator[Denial]:
    """Yield a Denial for each of the log `lines` that records one."""
    for line in lines:
        selinux_match = re.search(r"avc: +denied +\{ (.*?) \}", line)
        if not selinux_match and 'apparmor="DENIED"' not in line:
            continue
        fields = {name: value.strip('"') for name, value in re.findall(r'(\w+)=("[^"]*"|\S+)', line)}
        name = next((fields[key] for key in ("path", "name", "src", "dest", "capname") if key in fields), "")
        if selinux_match:
            subject = fields.get("scontext", "")
            access = (
                f"{selinux_match[1]} on {fields.get('tclass')} {name} ({get_context_type(fields.get('tcontext', ''))})"
            )
        else:
            subject = fields.get("profile", "")
            access = f"{fields.get('operation')} {fields.get('denied_mask', '')} on {name or fields.get('class')}"
        text = " ".join(f"{get_context_type(subject) or subject}: {access}".split())
        yield Denial(int(fields.get("pid", 0)), subject, text)


def format_denials(denials: Iterable[str], max_count: int = 5) -> str:
    """Return the first `max_count` distinct `denials` as one line, with the number of those omitted."""
    distinct = list(dict.fromkeys(denials))
    omitted_count = len(distinct) - max_count
    return "; ".join(distinct[:max_count]) + (f"; and {omitted_count} more" if omitted_count > 0 else "")


def _read_audit_lines(start_time: float) -> Iterator[str]:
    for path in _AUDIT_LOG_DIRECTORY.glob("audit.log*"):
        if path.stat().st_mtime >= start_time:
            with path.open(errors="replace") as log:
                for line in log:
                    match = re.match(r"(?:node=\S+ )?type=AVC msg=audit\(([\d.]+):", line)
                    if match and float(match[1]) >= start_time:
                        yield line
