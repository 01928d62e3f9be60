"""The workload `sql`: the user's own data and queries."""

import zlib
from collections import deque
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from io import BufferedIOBase
from lzma import LZMAError
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from labkit.validation import FieldError, OneOrMore
from labkit.workloads.base import ReadableFile, Workload, WorkloadCase
from labkit.workloads.sql.queries import QueryMix, read_queries
from labkit.workloads.sql.target.dump_files import get_compression_module, open_dump
from labkit.workloads.sql.target.dumps import DumpRewriter, creates_database
from labkit.workloads.sql.target.errors import SqlInputError

_HEAD_BYTES = 1 << 16
_TABLE_BYTES_PER_TEXT_BYTE = 2
_TEXT_BYTES_PER_COMPRESSED_BYTE = 4


@contextmanager
def _open_dump_checked(path: Path) -> Iterator[BufferedIOBase]:
    """Open the dump at `path`, converting errors from reading or parsing it into FieldError."""
    try:
        with open_dump(path) as dump:
            yield dump
    except (OSError, EOFError, zlib.error, LZMAError, ZstdError) as error:
        raise FieldError(f"{path.name} cannot be read to its end: {error}") from None
    except SqlInputError as error:
        raise FieldError(f"{path.name}:{error.line}: {error}") from None


def _read_head(path: Path) -> bytes:
    with _open_dump_checked(path) as dump:
        return dump.read(_HEAD_BYTES)


def _validate_dump(path: Path) -> Path:
    """Return `path` if the start of its decompressed content looks like SQL text. Otherwise raise FieldError."""
    head = _read_head(path)
    if not head.strip():
        raise FieldError(f"{path.name} is empty")
    if b"\0" in head[:16] or head[257:262] == b"ustar":
        raise FieldError(f"{path.name} is not SQL text; save it as UTF-8, plain or as .gz, .bz2, .xz or .zst")
    if b"\r" in head and b"\n" not in head:  # a comment would then extend to the end of the file
        raise FieldError(f"the lines of {path.name} end in CR alone; save it with LF or CRLF")
    return path


class Sql(Workload):
    names = ("sql",)

    load: OneOrMore[Annotated[ReadableFile, AfterValidator(_validate_dump)]] = Field(default_factory=list)
    queries: ReadableFile
    database: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    _queries: QueryMix = PrivateAttr()

    @model_validator(mode="after")
    def _parse_queries_file(self) -> Self:
        try:
            self._queries = read_queries(self.queries)
        except FieldError as error:
            raise FieldError(str(error), "queries") from None
        return self

    @property
    def files(self) -> list[Path]:
        return self.load

    def check_files(self) -> None:
        for path in self.load:
            with _open_dump_checked(path) as dump:
                deque(DumpRewriter(encrypts_by_default=False).rewrite_stream(dump), maxlen=0)

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        data: dict[str, Any] = {"load": [str(path) for path in self.load]}
        if self.database and not any(creates_database(_read_head(path)) for path in self.load):
            data["create"] = self.database
        text_bytes = sum(
            path.stat().st_size * (_TEXT_BYTES_PER_COMPRESSED_BYTE if get_compression_module(path) else 1)
            for path in self.load
        )
        params = {"queries": self.queries.name, **({"database": self.database} if self.database else {})}
        private = {
            **msgspec.to_builtins(self._queries),
            "file": self.queries.name,
            "database": self.database,
            "needs_admission": True,
        }
        return [
            WorkloadCase(threads, "sysbench", params, data, text_bytes * _TABLE_BYTES_PER_TEXT_BYTE, private=private)
            for threads in self.threads
        ]


WORKLOAD = Sql
