"""A pytest plugin that decides which tests share an xdist worker, and so a matrix run or a standing lab."""

from pathlib import PurePath

import pytest
from xdist.scheduler import LoadScopeScheduling

from tests.integration.proofs.matrices import SMOKE_SERVERS

SMOKE_SCOPE = "tests/integration/smoke"
# These start first, so that no worker is left alone with one of them at the end. Each takes over a minute.
SLOWEST_SCOPES = [
    f"tests/integration/{name}"
    for name in (
        "proofs",
        "smoke",
        "test_cleanup.py",
        "test_python_39.py",
        "test_own_files_on_mysql.py",
        "test_production_guide.py",
        "test_workloads.py",
        "test_faulty_workloads.py",
        "test_stock_workloads.py",
        "test_blocks.py",
        "test_tls_sessions.py",
        "test_auth_logins.py",
        "test_hardening.py",
        "test_proof_gate.py",
        "test_stored_resume.py",
    )
]


def get_scope(node_id):
    """Return the test's subdirectory of tests/integration if it is in one, and otherwise its file.

    The tests of a smoke server form a scope of their own: one worker would take too long for all of proofs/.
    """
    if any(server in node_id for server in SMOKE_SERVERS):
        return SMOKE_SCOPE
    path = PurePath(node_id.partition("::")[0])
    return str(PurePath(*path.parts[:3]) if path.is_relative_to("tests/integration") else path)


class SharedFixtureScheduling(LoadScopeScheduling):
    def _split_scope(self, nodeid):
        return get_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return SharedFixtureScheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    ranks = {scope: rank for rank, scope in enumerate(SLOWEST_SCOPES)}
    items.sort(key=lambda item: ranks.get(get_scope(item.nodeid), len(ranks)))
