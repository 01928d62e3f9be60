"""The workload `lua`: the user's own sysbench script."""

from pathlib import Path

from pydantic import Field, field_validator

from labkit.validation import FieldError, normalize_key, normalize_keys
from labkit.workloads.base import ReadableFile, Workload, WorkloadCase

_RESERVED_OPTIONS = ("threads", "time", "events", "rate", "warmup_time", "rand_seed", "config_file", "db_driver")


class Lua(Workload):
    names = ("lua",)

    script: ReadableFile
    options: dict[str, str] = Field(default_factory=dict)

    @field_validator("script")
    @classmethod
    def _validate_script(cls, script: Path) -> Path:
        if script.suffix != ".lua":
            raise FieldError(f"a sysbench script's name must end in .lua, got {script.name}")
        return script

    @field_validator("options")
    @classmethod
    def _validate_options(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            key = normalize_key(name)
            if not key.isidentifier() or key.startswith("_"):
                raise FieldError(f'"{name}" is not the name of an option; write it as in table_size', name)
            if key in _RESERVED_OPTIONS or (
                key.startswith("mysql_") and key not in ("mysql_ignore_errors", "mysql_storage_engine")
            ):
                raise FieldError("labkit sets this option itself", name)
        return normalize_keys(options)

    @property
    def files(self) -> list[Path]:
        """Every .lua file in the script's directory, because the script may `require` them."""
        return sorted(path for path in self.script.parent.glob("*.lua") if path.is_file())

    def build_cases(self, buffer_pool_bytes: int) -> list[WorkloadCase]:
        data = {"script": str(self.script), "options": self.options, "threads": max(self.threads)}
        params = {**self.options, "script": self.script.name}
        return [WorkloadCase(threads, f"sysbench {self.script.name}", params, data, 0) for threads in self.threads]


WORKLOAD = Lua
