"""Runs the user's sysbench script: its `prepare`, if it has one, and then its events."""

from __future__ import annotations

from pathlib import Path

from labkit.workloads.sysbench.target import launcher
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext, get_user_file_path


def _link_script(context: ProgramContext) -> str:
    """Link the script's directory into the working directory, and return the script's relative path.

    Lua truncates a long path in its error messages, and splits its search path at some characters.
    """
    script = get_user_file_path(context, context["data"]["script"])
    Path("scripts").symlink_to(script.parent)
    return f"scripts/{script.name}"


def load_data(context: ProgramContext) -> None:
    launcher.exec_prepare(
        context, _link_script(context), {**context["data"]["options"], "threads": context["data"]["threads"]}
    )


def run_workload(context: GeneratorContext) -> None:
    launcher.exec_run(context, _link_script(context), context["data"]["options"])
