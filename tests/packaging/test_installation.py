"""labkit as it is installed from a wheel and from a git URL."""

import os
import shutil
import subprocess

import pytest

from tests.support import QUICK
from tests.support.checkout import copy_checkout
from tests.support.cli import Labkit

MATRIX = "variants: {baseline: {}, both: {tls: required, encryption: full}}\n" + QUICK


def run_command(*argv, **options):
    subprocess.run(list(map(str, argv)), check=True, **options)


def build_wheel_from_sdist(source):
    run_command("uv", "build", "--quiet", cwd=source)  # builds the sdist, and then the wheel from that
    return next(source.glob("dist/*.whl"))


def create_git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        run_command(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [build_wheel_from_sdist, create_git_url])
def test_an_installed_labkit_runs_from_another_directory(tmp_path, package):
    source = copy_checkout(tmp_path / "source")
    run_command("uv", "venv", "--quiet", tmp_path / "my env")
    run_command("uv", "pip", "install", "--quiet", "--python", tmp_path / "my env", package(source), cwd=tmp_path)
    shutil.rmtree(source)
    labkit = Labkit(tmp_path / "elsewhere", program=str(tmp_path / "my env/bin/labkit"))
    outcome = labkit.run_matrix(MATRIX, PATH=os.defpath)
    shutil.rmtree(tmp_path / "my env")
    assert (outcome.status, outcome.get_measured_variants()) == (0, {"both"}), outcome.stdout
