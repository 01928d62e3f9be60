"""Runs `labkit matrix plan` on every matrix in examples/, with the arguments from its header comment."""

import re
import shlex
import shutil

import pytest
import yaml

from tests.support import ROOT

EXAMPLES = sorted(
    path for path in ROOT.glob("examples/**/*.yml") if not path.is_relative_to(ROOT / "examples/controls")
)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_example_command_plans_every_variant(labkit, example):
    shutil.copytree(ROOT / "examples", labkit.directory / "examples")
    for arguments in re.findall(r"^# labkit (workload import .*)", example.read_text(), re.MULTILINE):
        assert labkit(*shlex.split(arguments)).returncode == 0
    commands = re.findall(r"^# labkit matrix run (.*)", example.read_text(), re.MULTILINE)
    (arguments,) = (shlex.split(command) for command in commands if "INVENTORY" not in command)
    assert arguments[0] == str(example.relative_to(ROOT))
    result = labkit("matrix", "plan", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Skipped" not in result.stdout
    for variant in yaml.safe_load(example.read_bytes())["variants"]:
        assert re.search(rf"^\d+ +\S+ +{re.escape(variant)}( |$)", result.stdout, re.MULTILINE), result.stdout
