import os

import pytest

from tests.kernel.guests import PACKAGES, SnapshotGuest
from tests.support.system_packages import install_missing_programs


@pytest.fixture(scope="session", autouse=True)
def install_qemu():
    """Install QEMU for the tests that boot a guest through `--vm` instead of `SnapshotGuest`."""
    install_missing_programs(PACKAGES)


def _start_guest(request, *, bare):
    guest = SnapshotGuest(f"kernel-{os.getpid()}-{'bare' if bare else 'server'}")
    request.addfinalizer(guest.down)
    guest.up(bare=bare)
    return guest


@pytest.fixture(scope="module")
def guest(request):
    """A guest with MariaDB running, shared by a module's tests. `guest.start("booted")` reverts their changes."""
    return _start_guest(request, bare=False)


@pytest.fixture(scope="module")
def bare_guest(request):
    """A guest with MariaDB installed and stopped, as a lab requires."""
    return _start_guest(request, bare=True)
