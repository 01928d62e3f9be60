import os
from pathlib import Path

import pytest

from tests.hosts.database import DatabaseHost
from tests.hosts.fleet import Fleet
from tests.kernel.guests import SnapshotGuest

SCENARIO_NAME = os.environ["MOLECULE_SCENARIO_NAME"]
FLEET = (
    SnapshotGuest(SCENARIO_NAME)
    if Path(__file__).with_name(SCENARIO_NAME).joinpath("needs-guest").exists()
    else Fleet(SCENARIO_NAME)
)


@pytest.fixture(scope="module", params=FLEET.list_hosts())
def database(request):
    return DatabaseHost(FLEET, request.param)
