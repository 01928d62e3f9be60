import functools

import pytest

from tests.integration.proofs.matrices import FULL_SERVERS, SMOKE_SERVERS, build_matrix
from tests.support.cli import Labkit


@pytest.fixture(scope="session")
def get_outcome(tmp_path_factory):
    """Run the matrix of a server once, for every test of this directory."""
    labkit = Labkit(tmp_path_factory.mktemp("a path with spaces and é"))
    yield functools.cache(lambda server: labkit.run_matrix(build_matrix(server)))
    assert labkit.list_orphans() == []


@pytest.fixture(params=FULL_SERVERS)
def full_outcome(request, get_outcome):
    return get_outcome(request.param)


@pytest.fixture(params=[*FULL_SERVERS, *SMOKE_SERVERS])
def server(request):
    return request.param


@pytest.fixture
def outcome(server, get_outcome):
    return get_outcome(server)
