"""The `__main__` of programs.zip: `python programs.zip FUNCTION_NAME`, run in the directory of context.json."""

from __future__ import annotations

import importlib
import json
import pkgutil
import sys
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError

ARCHIVED_KEY = "labkit_archived_file"  # in `private`: the file in the archive that has its real contents


def main(function_name: str) -> None:
    """Call `function_name` of the program that context.json names, and write its return value to result.json."""
    context = json.loads(Path("context.json").read_text())
    if file_name := context.get("private", {}).get(ARCHIVED_KEY):
        context["private"] = json.loads(pkgutil.get_data("labkit", file_name) or b"")
    program = importlib.import_module(f"labkit.workloads.{context['program']}.target.main")
    try:
        Path("result.json").write_text(json.dumps(getattr(program, function_name)(context)))
    except TargetError as error:
        sys.exit(f"ERROR: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
