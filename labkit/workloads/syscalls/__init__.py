"""The workload `syscalls`: system call latency, measured by lmbench without a server."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from labkit.validation import FieldError, OneOrMore, parse_choice
from labkit.workloads.base import ThreadCount, Workload, WorkloadCase
from labkit.workloads.syscalls.target.lmbench import COMMANDS

_MEAN_CALL_NAME = "geometric mean"
_CONFINEMENT_NOTE = (
    "In syscalls, lmbench runs on one CPU as the lab's account, and not inside a server's domain or profile."
)

# YAML reads a bare `null` as None.
CallName = Annotated[
    str, BeforeValidator(lambda raw_value: parse_choice("call", "null" if raw_value is None else raw_value, COMMANDS))
]


class Syscalls(Workload):
    names = ("syscalls",)
    needs_server = False

    threads: OneOrMore[ThreadCount] = Field(default=[1])
    calls: OneOrMore[CallName] = Field(default=list(COMMANDS))

    @model_validator(mode="after")
    def _reject_unsupported_keys(self) -> Self:
        for key, is_set in (("threads", self.threads != [1]), ("rate", self.rate), ("compress", any(self.compress))):
            if is_set:
                raise FieldError(f"syscalls makes one call after another in one process, and takes no {key}", key)
        return self

    @property
    def tools(self) -> set[str]:
        return {"lmbench"}

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        calls_by_name = {call: [call] for call in self.calls} | (
            {_MEAN_CALL_NAME: self.calls} if len(self.calls) > 1 else {}
        )
        return [
            WorkloadCase(
                1,
                "lmbench",
                {"call": name},
                {},
                0,
                unit="calls/s",
                notes=(_CONFINEMENT_NOTE,),
                private={"calls": calls},
            )
            for name, calls in calls_by_name.items()
        ]


WORKLOAD = Syscalls
