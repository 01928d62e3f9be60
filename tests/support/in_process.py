"""The command line through click's `CliRunner`, with the interface of `tests.support.cli.Labkit`."""

import importlib
import subprocess
import sys
from contextlib import chdir, contextmanager, nullcontext

from click.testing import CliRunner

from tests.support.cli import Labkit


class InProcessLabkit(Labkit):
    def __init__(self, directory):
        super().__init__(directory, shares_software=False)

    def __call__(self, *arguments, **environment):
        argv = list(map(str, arguments))
        has_extensions = environment.keys() & {"LABKIT_CONTROLS", "LABKIT_WORKLOADS"}
        with chdir(self.directory), _unload_labkit() if has_extensions else nullcontext():
            main = importlib.import_module("labkit.commands").main
            result = CliRunner().invoke(main, argv, env=self.environment | environment, catch_exceptions=False)
        return subprocess.CompletedProcess(argv, result.exit_code, result.stdout, result.stderr)


@contextmanager
def _unload_labkit():
    """Import `labkit` anew within the context: the matrix schema reads those variables at import time."""
    loaded = _pop_labkit_modules()
    try:
        yield
    finally:
        _pop_labkit_modules()
        sys.modules.update(loaded)


def _pop_labkit_modules():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "labkit"}
