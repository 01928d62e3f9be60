"""The roles beside another MySQL role, over SSH, on like hosts whose packages are present. Needs root.

With --baseline, the roles of another checkout run too, alternating with these.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from tabulate import tabulate

from labkit.paths import COLLECTIONS_ROOT
from tests.hosts.fleet import Fleet

_REFERENCE_VARIABLES = {
    "mysql_max_connections": 200,
    "mysql_packages": ["mariadb-server"],
    "mysql_python_package_debian": "python3-pymysql",
}
_ROLE_VARIABLES: dict[str, dict[str, Any]] = {
    "server": {"server_settings": {"max_connections": 200}},
    "tls": {"tls_level": "mutual"},
    "encryption": {"encryption_level": "full"},
    "hardening": {"hardening_level": "on"},
    "audit": {"audit_level": "queries"},
    "auth": {"auth_level": "totp", "auth_users": [{"name": "admin"}]},
}
# The reference role writes this login only on a run that installs the server.
_SETUP_COMMAND = r"""printf '[client]\nuser=root\nsocket=/run/mysqld/mysqld.sock\n' | sudo tee /root/.my.cnf
    sudo apt-get -qq install libpam-google-authenticator libqrencode4"""


def time_play(fleet: Fleet, host: str, checkout: Path, role: dict[str, Any]) -> float:
    """Return the seconds that a play takes to apply `role`, from the collection in `checkout`, to `host`."""
    playbook, needs_facts = fleet.directory / "play.yml", not role["role"].startswith("labkit.")
    playbook.write_text(json.dumps([{"hosts": host, "become": True, "gather_facts": needs_facts, "roles": [role]}]))
    collections_path = os.pathsep.join(filter(None, (str(checkout), os.environ.get("ANSIBLE_COLLECTIONS_PATH"))))
    start_time = time.monotonic()
    process = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "-i", fleet.inventory, playbook],
        env=os.environ
        | {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg"), "ANSIBLE_COLLECTIONS_PATH": collections_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if process.returncode:
        sys.exit(process.stdout[-2000:] + process.stderr[-2000:])
    return time.monotonic() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="a copy of geerlingguy.mysql")
    parser.add_argument("--baseline", type=Path, help="another checkout of labkit")
    parser.add_argument("--trials", type=int, default=3, help="each has new hosts")
    arguments = parser.parse_args()
    checkouts = {"db2": COLLECTIONS_ROOT} | ({"db3": arguments.baseline.absolute()} if arguments.baseline else {})
    reference = {"role": str(arguments.reference.absolute()), **_REFERENCE_VARIABLES}
    cases = {arguments.reference.name: (reference, {"db1": COLLECTIONS_ROOT})} | {
        name: ({"role": f"labkit.lab.{name}", "server_allow_restart": True, **variables}, checkouts)
        for name, variables in _ROLE_VARIABLES.items()
    }
    durations: defaultdict[tuple[str, bool, bool], list[float]] = defaultdict(list)
    fleet = Fleet(f"benchmark-{os.getpid()}")
    for _ in range(arguments.trials):
        try:
            fleet.up(["debian12"] * (1 + len(checkouts)))
            for host in fleet.list_hosts():
                fleet.run_ssh(host, _SETUP_COMMAND)
            for name, (role, checkouts_by_host) in cases.items():
                for is_first in (True, False, False):
                    for host, checkout in checkouts_by_host.items():
                        durations[name, is_first, host == "db3"].append(time_play(fleet, host, checkout, role))
        finally:
            fleet.down()
    columns = [(is_first, is_baseline) for is_first in (True, False) for is_baseline in (False, True)[: len(checkouts)]]
    headers = [
        f"{'converge' if is_first else 'change nothing'}{', baseline' * is_baseline}, s"
        for is_first, is_baseline in columns
    ]
    rows = [
        [name, *(statistics.median(times) if (times := durations[name, *column]) else None for column in columns)]
        for name in cases
    ]
    print(tabulate(rows, ["role", *headers], floatfmt=".1f"))


if __name__ == "__main__":
    main()
