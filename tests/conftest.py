import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from tests.support.cli import Labkit

pytest_plugins = ["tests.support.scheduling"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture(scope="session", autouse=True)
def partition_ports():
    """Give each xdist worker its own ports: a lab sees only the claims of labs in the same cache directory."""
    worker_index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = directory.get_port_range()
    port_count = len(ports) // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    first_port = ports[worker_index * port_count]
    os.environ[directory.PORTS_VARIABLE] = f"{first_port}-{first_port + port_count - 1}"


@pytest.fixture
def labkit(tmp_path):
    return Labkit(tmp_path)


@pytest.fixture(scope="module")
def module_labkit(tmp_path_factory):
    return Labkit(tmp_path_factory.mktemp("labkit"))


@pytest.fixture(scope="session", autouse=True)
def isolate_environment(tmp_path_factory):
    """Keep the user's CVE store and client variables, such as MYSQL_HOST, out of every test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABKIT_CVE_DB", str(tmp_path_factory.mktemp("store") / "none.sqlite"))
        for name in [name for name in os.environ if name.startswith("MYSQL_")]:
            patch.delenv(name)
        yield
