"""The workload `syscalls` in a matrix and its plan."""

import json

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.software import lmbench
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from labkit.errors import BadInputError
from labkit.matrix.loader import read_matrix
from labkit.planning.plan import build_plan


def test_missing_lmbench_package_gives_installation_hint(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(lmbench, "_PACKAGED_PROGRAM_PATTERN", "nowhere/lat_syscall")
    with pytest.raises(TargetError, match=r"Debian's non-free.*build lmbench 3"):
        lmbench.obtain_lmbench(SoftwareCache(tmp_path))


@pytest.mark.parametrize(
    ("option", "message"),
    [("threads: 2", "no threads"), ("rate: 5", "no rate"), ("compress: on", "no compress"), ("calls: open", "open/cl")],
)
def test_syscalls_rejects_unsupported_option(tmp_path, option, message):
    (tmp_path / "matrix.yml").write_text(f"variants: {{a: }}\nworkloads: {{name: syscalls, {option}}}")
    with pytest.raises(BadInputError, match=message):
        read_matrix(tmp_path / "matrix.yml")


def test_syscalls_plan_needs_no_memory_disk_or_datasets(tmp_path):
    (tmp_path / "matrix.yml").write_text(json.dumps({"variants": {"a": {}}, "workloads": "syscalls"}))
    plan = build_plan(read_matrix(tmp_path / "matrix.yml")[0], 0)
    assert (plan.memory_bytes, plan.disk_bytes, plan.datasets) == (0, 0, [])
