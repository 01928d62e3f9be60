"""The unit tier starts no server, runs no playbook and downloads nothing."""

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.lab import service
from ansible_collections.labkit.lab.plugins.module_utils.software import conda
from ansible_collections.labkit.lab.plugins.module_utils.software import deb_packages as debs
from ansible_collections.labkit.lab.plugins.module_utils.software import server_builds as builds
from labkit.executor import playbook
from tests.support.in_process import InProcessLabkit


@pytest.fixture(autouse=True)
def forbid_integration(monkeypatch):
    def fail_test(*_, **__):
        pytest.fail("a test that starts a server, runs a playbook or downloads software belongs in tests/integration")

    monkeypatch.setattr(playbook.ansible_runner, "run", fail_test)
    monkeypatch.setattr(service.InstanceService, "start", fail_test)
    monkeypatch.setattr(debs, "run_command", fail_test)
    monkeypatch.setattr(conda, "install_packages", fail_test)
    monkeypatch.setattr(builds, "require_available_build", lambda *_: None)  # it would ask apt and conda-forge


@pytest.fixture
def labkit(tmp_path):
    return InProcessLabkit(tmp_path)
