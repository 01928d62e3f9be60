"""The workload `statements`: single statements over one connection, through applications' client libraries."""

import itertools
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from labkit.validation import FieldError, OneOrMore, parse_choice, parse_size
from labkit.workloads.base import ThreadCount, Workload, WorkloadCase

_TOOLS_BY_DRIVER = {"pymysql": "pymysql", "mysqlclient": "mysqlclient", "php-mysqli": "php", "php-pdo": "php"}
_WIDE_ROW_BYTES = 1 << 16
# NOW() prevents query cache hits.
_SQL_BY_STATEMENT = {
    "insert": "INSERT INTO inserted VALUES (12345, 3.14159, 'abcdefghij', NOW())",
    "select_100": "SELECT *, NOW() FROM selected LIMIT 100",
    "select_10": "SELECT *, NOW() FROM selected LIMIT 10",
    "large": "SELECT *, NOW() FROM wide",
}

DriverName = Annotated[str, BeforeValidator(lambda raw_value: parse_choice("driver", raw_value, _TOOLS_BY_DRIVER))]
StatementName = Annotated[
    str, BeforeValidator(lambda raw_value: parse_choice("statement", raw_value, _SQL_BY_STATEMENT))
]


class Statements(Workload):
    names = ("statements",)

    threads: OneOrMore[ThreadCount] = Field(default=[1])
    driver: OneOrMore[DriverName] = Field(default=["pymysql"])
    statement: OneOrMore[StatementName] = Field(default=list(_SQL_BY_STATEMENT))
    large_size: Annotated[int, BeforeValidator(parse_size)] = 2 << 20

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if self.threads != [1]:
            raise FieldError("statements runs over one connection, so threads can only be 1", "threads")
        if any(self.compress) and "pymysql" in self.driver:
            raise FieldError("PyMySQL cannot compress; give driver: mysqlclient, php-mysqli or php-pdo", "compress")
        if not _WIDE_ROW_BYTES <= self.large_size <= 1 << 30:
            raise FieldError(f"the size must be from 64K to 1G, got {self.large_size} bytes", "large_size")
        return self

    @property
    def tools(self) -> set[str]:
        return {_TOOLS_BY_DRIVER[driver] for driver in self.driver}

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        wide_rows = round(self.large_size / _WIDE_ROW_BYTES) if "large" in self.statement else 0
        extra_params = {"large": {"size": f"{wide_rows * _WIDE_ROW_BYTES / 2**20:g}M"}}
        return [
            WorkloadCase(
                threads=1,
                client=driver,
                params={"statement": statement, **extra_params.get(statement, {}), "driver": driver},
                data={"wide_rows": wide_rows, "wide_row_bytes": _WIDE_ROW_BYTES},
                data_bytes=wide_rows * _WIDE_ROW_BYTES * 5 // 4,
                unit="queries/s",
                compared_parameter="driver" if len(self.driver) > 1 else None,
                private={"driver": driver, "sql": _SQL_BY_STATEMENT[statement]},
            )
            for statement, driver in itertools.product(self.statement, self.driver)
        ]


WORKLOAD = Statements
