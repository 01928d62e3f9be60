"""The base class of the workloads' models, and the cases that a workload expands to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from labkit.validation import ConfigModel, ExistingPath, FieldError, OneOrMore


def _validate_readable_file(path: Path) -> Path:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise FieldError(f"{path} is not a file that can be read")
    return path.parent.resolve() / path.name


ReadableFile = Annotated[ExistingPath, AfterValidator(_validate_readable_file)]
ThreadCount = Annotated[int, Field(ge=1, le=1024)]


@dataclass(frozen=True)
class WorkloadCase:
    """One combination of a workload's parameters, which gives one row of results for each variant."""

    threads: int
    client: str  # the client program whose sessions the proofs inspect
    params: Mapping[str, Any]  # shown in reports
    data: Mapping[str, Any]  # parameters of the data to load; cases with equal values share one database
    data_bytes: int  # the estimated size of that data on disk
    unit: str = "tx/s"
    compared_parameter: str | None = None  # a key of `params` whose values are compared, as variants are
    notes: tuple[str, ...] = ()  # sentences for the report; their text is part of the resume fingerprint
    private: Mapping[str, Any] = field(default_factory=dict)  # passed to the target program, and not reported


class Workload(ConfigModel):
    """An entry of a matrix's `workloads`. A subclass adds its own keys as fields, and implements `build_cases`."""

    names: ClassVar[tuple[str, ...]]  # the values of `name` that select this class
    needs_server: ClassVar[bool] = True  # if false, the target program measures whole blocks itself

    name: str
    threads: OneOrMore[ThreadCount] = Field(default=[2])
    rate: Annotated[float, Field(ge=1, le=1_000_000)] | None = None
    compress: OneOrMore[bool] = Field(default=[False])
    ignore: OneOrMore[str] = Field(default_factory=list)  # controls whose cost this workload does not measure

    @property
    def is_read_only(self) -> bool:
        """Whether the workload never writes data, so that another one can follow it without a restart."""
        return False

    @property
    def tools(self) -> set[str]:
        """The names of the tools that the load_tools role must provide."""
        return {"sysbench"}

    @property
    def files(self) -> list[Path]:
        """The user's files that the program reads on the target."""
        return []

    def check_files(self) -> None:
        """Read all of `files`, and raise FieldError for one that would fail to load in a lab."""

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        """Return the cases to measure. `buffer_pool_bytes` is the baseline's, for data sized relative to it."""
        raise NotImplementedError

    @classmethod
    def get_program_name(cls) -> str:
        """Return the name of the subpackage of `labkit.workloads` that holds this class and its target program."""
        return cls.__module__.split(".")[2]
