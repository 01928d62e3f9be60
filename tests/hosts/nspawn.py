"""Runs a root directory under systemd-nspawn, on a machine that need not run systemd itself."""

import select
import subprocess
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.software import deb_packages
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from labkit.errors import LabkitError

CACHE = Path("/var/cache/labkit-test-hosts")

# In a mount namespace of its own, nspawn sees a plain cgroup v2 tree and none of the machine's systemd state.
_ENTER_CGROUP_SCRIPT = """
set -eu
echo $$ >"$1/cgroup.procs"
shift
mountpoint -q /sys/fs/cgroup && umount --recursive --lazy /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd && mount -t tmpfs none /run/systemd
exec "$@"
"""
_OPTIONS = "--quiet --register=no --keep-unit --resolv-conf=off --timezone=off --link-journal=no"


def prepare_command(name: str, *arguments: str | Path) -> list[str]:
    """Create the cgroup for `name`, and return the command that runs nspawn in it with `arguments`."""
    _get_cgroup_path(name).mkdir()
    nspawn = [str(_ensure_nspawn()), *_OPTIONS.split(), *map(str, arguments)]
    return ["unshare", "--mount", "sh", "-c", _ENTER_CGROUP_SCRIPT, "sh", str(_get_cgroup_path(name)), *nspawn]


def run_container(name: str, *arguments: str | Path) -> None:
    kill_container(name)
    try:
        subprocess.run(prepare_command(name, "--pipe", *arguments), stdin=subprocess.DEVNULL, check=True)
    finally:
        kill_container(name)


def kill_container(name: str) -> None:
    cgroup = _get_cgroup_path(name)
    if not cgroup.exists():
        return
    (cgroup / "cgroup.kill").write_text("1")
    with (cgroup / "cgroup.events").open("rb", buffering=0) as events:
        while b"populated 1" in events.read():
            select.select([], [], [events], 1)
            events.seek(0)
    for directory in sorted(cgroup.glob("**/"), reverse=True):
        directory.rmdir()


def _ensure_nspawn() -> Path:
    """Return the path of an unpacked nspawn. Installing its package would upgrade the machine's systemd and PAM."""
    root = SoftwareCache(CACHE).ensure_entry(
        "nspawn", lambda path: deb_packages.unpack_packages(["systemd-container", "libsystemd-shared"], path)
    )
    libraries = ":".join(sorted({str(library.parent) for library in root.rglob("lib*.so*")}))
    return deb_packages.write_wrapper_script(root, root / "usr/bin/systemd-nspawn", {"LD_LIBRARY_PATH": libraries})


def _get_cgroup_path(name: str) -> Path:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    root = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    if root is None:
        raise LabkitError("test hosts need a cgroup2 file system, and /proc/mounts lists none")
    return Path(root, f"labkit-test-{name}")
