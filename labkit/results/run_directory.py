"""The run directory: `run.json` holds the header, and `records.jsonl` gains a record as each result arrives."""

import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import redact_options
from labkit.errors import BadInputError
from labkit.results.model import IS_OPTIONAL, STORED_KEY, Cell, SkippedVariant, Variant
from labkit.results.records import ResumedRecord, RunRecord, decode_record, encode_record

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunHeader:
    """The contents of run.json: the matrix, with its defaults filled in and its secrets redacted.

    The fields' keys on disk follow the rule in `results.model`.
    """

    labkit: str  # the version that created the run
    created: str
    command: str
    seed: int
    servers: list[str]
    variants: list[Variant]
    cells: list[Cell]
    skipped: list[SkippedVariant]
    precision: float
    time_limit: float
    same_within: float
    cpus: str
    fingerprint: str = ""  # of the matrix file, for --resume
    guest: dict[str, Any] | None = None  # the image and hardware of --vm

    def redact_secrets(self) -> RunHeader:
        """Return this header with the value of every secret setting and workload option hidden."""
        return replace(
            self,
            variants=[replace(variant, settings=redact_options(variant.settings)) for variant in self.variants],
            cells=[replace(cell, params=redact_options(cell.params)) for cell in self.cells],
        )


_HEADER_LISTS = {"variants": Variant, "cells": Cell, "skipped": SkippedVariant}


def serialize_header(header: RunHeader) -> dict[str, Any]:
    """Return `header` as run.json holds it, without the key `format`."""
    stored = _to_stored_keys(header)
    return stored | {key: list(map(_to_stored_keys, stored[key])) for key in _HEADER_LISTS}


def deserialize_header(stored: dict[str, Any]) -> RunHeader:
    """Invert `serialize_header`. Raise LookupError, TypeError, AttributeError or ValueError if `stored` is invalid."""
    lists = {key: [_to_field_names(item, model) for item in stored[key]] for key, model in _HEADER_LISTS.items()}
    return msgspec.convert(_to_field_names(stored | lists, RunHeader), RunHeader)


def _to_stored_keys(instance: Any) -> dict[str, Any]:
    return {
        field.metadata.get(STORED_KEY, field.name): value
        for field in fields(instance)
        if (value := getattr(instance, field.name)) or not field.metadata.get(IS_OPTIONAL)
    }


def _to_field_names(stored: dict[str, Any], model: type) -> dict[str, Any]:
    names = {field.metadata.get(STORED_KEY, field.name): field.name for field in fields(model)}
    return {names[key]: value for key, value in stored.items()}


class RunDirectory:
    """Reads and writes the run at `path`. `create` and `reopen` lock it against other writers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._header_file = path / "run.json"
        self._records_file = path / "records.jsonl"

    def create(self, header: RunHeader) -> None:
        """Start a run with `header` and no records. The directory must be missing or empty."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if any(self.path.iterdir()):
                contents = "a run" if self._header_file.exists() else "other files"
                raise BadInputError(
                    f"{self.path} already holds {contents}", remedy="give --out a new or empty directory"
                )
            self._records_file.touch(exist_ok=False)
            self._lock_records()
            self._write_header(header)
        except OSError as error:
            raise BadInputError(f"cannot write the run to {self.path}: {error.strerror}") from None

    def reopen(self, header: RunHeader) -> None:
        """Prepare to append: drop a truncated last record, and store `header`, whose limits may be new."""
        try:
            self._lock_records()
            self._locked_file.truncate(sum(len(line) for line in self._locked_file if line.endswith(b"\n")))
            self._write_header(header)
            self.append_record(ResumedRecord())
        except OSError as error:
            raise BadInputError(f"cannot write the run to {self.path}: {error.strerror}") from None

    def append_record(self, record: RunRecord) -> None:
        """Append `record` to records.jsonl, and flush it to disk."""
        with self._records_file.open("a") as file:
            file.write(encode_record(record) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def read_header(self) -> RunHeader:
        try:
            stored = json.loads(self._header_file.read_bytes())
            if stored.pop("format") > FORMAT_VERSION:
                raise BadInputError(
                    f"{self.path} was written by a newer labkit ({stored['labkit']})", remedy="upgrade to read it"
                )
            return deserialize_header(stored)
        except OSError as error:
            raise BadInputError(f"{self.path} is not a run directory: run.json: {error.strerror}") from None
        except ValueError, LookupError, TypeError, AttributeError:
            raise BadInputError(f"{self._header_file} is damaged, or was not written by labkit") from None

    def read_records(self) -> Iterator[RunRecord]:
        """Yield the records in order. A last line with no newline, left by a crash or a full disk, is ignored."""
        try:
            with self._records_file.open("rb") as file:
                for line_number, line in enumerate(file, 1):
                    if line.endswith(b"\n"):
                        yield self._decode_line(line, line_number)
        except OSError as error:
            raise BadInputError(f"{self._records_file}: {error.strerror}") from None

    def _decode_line(self, line: bytes, line_number: int) -> RunRecord:
        location = f"{self._records_file}:{line_number}"
        try:
            return decode_record(line)
        except msgspec.ValidationError as error:
            raise BadInputError(f"{location}: this record is not one that labkit wrote ({error})") from None
        except ValueError:
            raise BadInputError(f"{location}: this record is damaged") from None

    def _lock_records(self) -> None:
        self._locked_file = self._records_file.open("r+b")  # the lock lasts as long as this file is open
        try:
            fcntl.flock(self._locked_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInputError(f"another labkit is still writing {self.path}") from None

    def _write_header(self, header: RunHeader) -> None:
        temporary_path = self._header_file.with_suffix(".draft")
        temporary_path.write_text(json.dumps({"format": FORMAT_VERSION, **serialize_header(header)}, indent=1) + "\n")
        temporary_path.replace(self._header_file)
