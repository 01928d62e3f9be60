"""The workload `connect`. Each event connects, authenticates, runs one query and disconnects."""

from typing import Self

from pydantic import Field, model_validator

from labkit.validation import FieldError, OneOrMore
from labkit.workloads.base import ThreadCount, Workload, WorkloadCase

_NO_RESUMPTION_NOTE = "In connect, no TLS session is resumed: each login under TLS makes a full handshake."


class Connect(Workload):
    names = ("connect",)

    threads: OneOrMore[ThreadCount] = Field(default=[1])

    @model_validator(mode="after")
    def _require_no_compression(self) -> Self:
        if any(self.compress):
            raise FieldError("connect logs in with PyMySQL, which cannot compress", "compress")
        return self

    @property
    def is_read_only(self) -> bool:
        return True

    @property
    def tools(self) -> set[str]:
        return {"pymysql"}

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        return [
            WorkloadCase(threads, "connect", {}, {}, 0, unit="logins/s", notes=(_NO_RESUMPTION_NOTE,))
            for threads in self.threads
        ]


WORKLOAD = Connect
