"""The checks behind `labkit doctor`, on a machine whose PATH holds only fake programs."""

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.prerequisites import PrerequisiteChecker, PrerequisiteResult

REMEDIES = {"tool": {"apt-get": "a-deb", "dnf": "an-rpm", "otherwise": "PYTHON -m pip install it"}}


def write_program(path, script="echo version 1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def checker_factory(tmp_path, monkeypatch):
    """A function that takes a shell script for each program's name, and returns a checker that finds only those."""

    def build_checker(**programs):
        for name, script in programs.items():
            write_program(tmp_path / "bin" / name.replace("_", "-"), script)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return PrerequisiteChecker(tmp_path / "cache", {}, REMEDIES)

    return build_checker


@pytest.mark.parametrize(
    ("programs", "source", "expected_status", "expected_fix"),
    [
        ({"tool": "echo 1.0"}, {}, "ready", ""),
        ({"apt_get": "exit 1"}, {"debs": ["tool"]}, "on demand", ""),
        ({"apt_get": "exit 1"}, {}, "missing", "sudo apt-get install a-deb"),
        ({"dnf": "exit 1", "tool": "exit 1"}, {"debs": ["tool"]}, "missing", "sudo dnf install an-rpm"),
        ({}, {"debs": ["tool"]}, "missing", "-m pip install it"),
    ],
)
def test_check_tool_returns_the_status_and_fix_for_the_installed_programs(
    checker_factory, programs, source, expected_status, expected_fix
):
    result = checker_factory(**programs).check_tool("tool", source)
    assert result.status == expected_status
    assert result.fix.endswith(expected_fix) and bool(result.fix) == bool(expected_fix)


def test_check_tool_is_ready_only_when_the_cache_entry_is_complete(checker_factory, tmp_path):
    write_program(tmp_path / "cache/software/tool/run/tool")
    assert checker_factory().check_tool("tool", {}).status == "missing"
    (tmp_path / "cache/software/tool/.complete").touch()
    assert checker_factory().check_tool("tool", {}) == PrerequisiteResult("tool", "ready", "version 1")


def test_check_tool_reports_a_packaged_tool_as_on_demand_on_a_real_host_and_as_missing_locally(
    checker_factory, tmp_path
):
    checker_factory(dnf="exit 1")
    local_checker, real_host_checker = (
        PrerequisiteChecker(tmp_path, {"tool": ["pkg"]}, {}, installs_packages=installs_packages)
        for installs_packages in (False, True)
    )
    assert local_checker.check_tool("tool", {}) == PrerequisiteResult(
        "tool", "missing", "not installed", "sudo dnf install pkg"
    )
    assert real_host_checker.check_tool("tool", {}) == PrerequisiteResult("tool", "on demand", "the package pkg")
    assert real_host_checker.check_root("a password is required").status == "missing"


def test_check_lmbench_is_missing_when_one_of_its_programs_is_absent(checker_factory, tmp_path):
    write_program(tmp_path / "bin/lat_syscall")
    result = checker_factory().check_lmbench()
    assert result.status == "missing" and "lacks lat_pipe" in result.detail


def test_check_user_namespaces_is_missing_with_a_fix_when_unshare_fails(checker_factory):
    result = checker_factory(unshare="echo Operation not permitted >&2; exit 1").check_user_namespaces()
    assert (result.status, result.detail) == ("missing", "unshare failed: Operation not permitted")
    assert result.fix
