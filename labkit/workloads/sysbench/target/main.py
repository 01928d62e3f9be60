"""Loads sysbench's standard tables, and runs its bundled scripts on them."""

from __future__ import annotations

from labkit.workloads.sysbench.target import launcher
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext


def _get_size_options(context: ProgramContext) -> dict[str, int]:
    data = context["data"]
    return {"tables": data["tables"], "table_size": data["rows"]} if "tables" in data else {}


def load_data(context: ProgramContext) -> None:
    launcher.exec_prepare(
        context, context["data"]["script"], {**_get_size_options(context), "threads": context["data"]["threads"]}
    )


def run_workload(context: GeneratorContext) -> None:
    private = context["private"]
    launcher.exec_run(
        context,
        private.get("script", context["data"]["script"]),
        {**_get_size_options(context), **private.get("options", {})},
    )
