"""Writes option files, and describes the changes without their secrets."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ..secret_options import redact_text
from .files import read_text_or_empty, write_atomic


class FileDiff(TypedDict):
    """One entry of an Ansible result's `diff`, with secret options redacted."""

    before_header: str
    before: str
    after_header: str
    after: str


def write_option_files(files: Mapping[str, str], *, check_mode: bool) -> list[FileDiff]:
    """Write those of `files` that differ, readable only by their owner, and return the differences."""
    diffs = []
    for path, text in files.items():
        if (before := read_text_or_empty(Path(path))) != text:
            diffs.append(
                FileDiff(before_header=path, before=redact_text(before), after_header=path, after=redact_text(text))
            )
            if not check_mode:
                write_atomic(Path(path), text)
    return diffs
