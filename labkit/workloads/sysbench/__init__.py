"""The workloads that run the scripts bundled with sysbench."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from labkit.validation import FieldError, normalize_key, normalize_keys, parse_choice
from labkit.workloads.base import Workload, WorkloadCase

_ROW_BYTES = 250  # on disk, with the secondary index
_DISTRIBUTIONS = ("uniform", "gaussian", "pareto", "special", "zipfian")
_SCRIPT_OPTIONS = (
    *("range_size", "point_selects", "simple_ranges", "sum_ranges", "order_ranges", "distinct_ranges"),
    *("index_updates", "non_index_updates", "delete_inserts", "range_selects", "skip_trx", "db_ps_mode"),
    *("random_points", "number_of_ranges", "delta"),
)


def _parse_buffer_pool_multiple(text: object) -> float:
    match = re.fullmatch(r"(\d*\.?\d+)\s*[x×]", str(text).strip(), re.IGNORECASE)
    if not match or not float(match[1]):
        raise FieldError(f'"{text}" is not a multiple of the buffer pool, such as 3x')
    return float(match[1])


class Sysbench(Workload):
    names = (
        *("oltp_read_write", "oltp_read_only", "oltp_write_only", "oltp_point_select", "oltp_insert", "oltp_delete"),
        *("oltp_update_index", "oltp_update_non_index", "select_random_points", "select_random_ranges", "bulk_insert"),
    )

    tables: Annotated[int, Field(ge=1, le=1000)] = 2
    rows: Annotated[int, Field(ge=1, le=2**31 - 1)] = 50_000
    data: Annotated[float, BeforeValidator(_parse_buffer_pool_multiple)] | None = None
    distribution: Annotated[
        str, BeforeValidator(lambda raw_value: parse_choice("distribution", raw_value, _DISTRIBUTIONS))
    ] = "uniform"
    options: dict[str, Annotated[str, Field(pattern=r"^\w+$")]] = Field(default_factory=dict)

    @field_validator("options")
    @classmethod
    def _validate_options(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            try:
                parse_choice("sysbench option", normalize_key(name), _SCRIPT_OPTIONS)
            except FieldError as error:
                raise FieldError(str(error), name) from None
        return normalize_keys(options)

    @model_validator(mode="after")
    def _require_single_size(self) -> Self:
        if {"data", "rows"} <= self.model_fields_set:
            raise FieldError("give either rows or data, not both", "data")
        return self

    @property
    def is_read_only(self) -> bool:
        return self.name in ("oltp_read_only", "oltp_point_select", "select_random_points", "select_random_ranges")

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        return [self._build_case(threads, buffer_pool_bytes) for threads in self.threads]

    def _build_case(self, threads: int, buffer_pool_bytes: int) -> WorkloadCase:
        if self.name == "bulk_insert":
            # It has a table for each thread, and counts its keys from 1 in each run.
            return WorkloadCase(threads, "sysbench", {}, {"script": self.name, "threads": threads}, 0, unit="rows/s")
        tables = 1 if self.name.startswith("select_random") else self.tables  # these read their first table alone
        rows = max(1, round(self.data * buffer_pool_bytes / _ROW_BYTES / tables)) if self.data else self.rows
        size: dict[str, Any] = {"tables": tables, "rows": rows}
        params = {**size, **({"data": f"{self.data:g}x"} if self.data else {}), "distribution": self.distribution}
        return WorkloadCase(
            threads,
            client="sysbench",
            params={**params, **self.options},
            data={"script": "oltp_read_write", "threads": 1, **size},
            data_bytes=tables * rows * _ROW_BYTES,
            private={"script": self.name, "options": {"rand_type": self.distribution, **self.options}},
        )


WORKLOAD = Sysbench
