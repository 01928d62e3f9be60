"""Every command and playbook as a user calls it, on a small and a large input. `audit` and `cve` time their own."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from labkit.paths import get_cache_directory
from tests.support.synthetic import LARGE_CHANGES, LARGE_MATRIX, write_synthetic_run

ROOT = Path(__file__).parent.parent
_HOST_COUNT, _INSTANCE_COUNT = 20, 16
TimingRow = tuple[str, str, float]


def link_software_cache(cache_home: Path) -> None:
    """Make `cache_home` usable as XDG_CACHE_HOME, with labs of its own and the user's software cache."""
    (cache_home / "labkit").mkdir(parents=True)
    (get_cache_directory() / "software").mkdir(parents=True, exist_ok=True)
    (cache_home / "labkit/software").symlink_to(get_cache_directory() / "software")


class CommandTimer:
    """Times commands with a separate directory for labs, and the shared software cache."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        link_software_cache(directory)

    def write_json(self, name: str, content: object) -> Path:
        (self.directory / name).write_text(json.dumps(content))
        return self.directory / name

    def time_command(self, *argv: str | Path) -> float:
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.directory)}
        start_time = time.perf_counter()
        subprocess.run(argv, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return time.perf_counter() - start_time


def _build_local_group(hosts: dict[str, dict[str, object]]) -> dict[str, object]:
    variables = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    return {"vars": variables, "children": hosts}


def time_commands_without_input(timer: CommandTimer) -> Iterator[TimingRow]:
    for command in ("--version", "schema", "completion bash", "clean"):
        yield command, "", timer.time_command("labkit", *command.split())
    yield "matrix init", "", timer.time_command("labkit", "matrix", "init", timer.directory / "small.yml")


def time_plans(timer: CommandTimer) -> Iterator[TimingRow]:
    variants = {f"v{number}": {"settings": {"table_open_cache": 1000 + number}} for number in range(250)}
    workloads = [{"name": "oltp_read_only", "rows": rows, "threads": list(range(1, 41))} for rows in range(100, 110)]
    large = timer.write_json("large.yml", {"variants": variants, "workloads": workloads})
    yield (
        "matrix plan",
        "the built-in matrix",
        timer.time_command("labkit", "matrix", "plan", timer.directory / "small.yml"),
    )
    yield "matrix plan", "250 variants by 400 cells", timer.time_command("labkit", "matrix", "plan", large)


def time_reports(timer: CommandTimer) -> Iterator[TimingRow]:
    small = write_synthetic_run(timer.directory / "few", "variants: {a: , b: {tls: required}}").path
    large = write_synthetic_run(
        timer.directory / "many", LARGE_MATRIX, LARGE_CHANGES, noise=3, blocks=120, slices=48
    ).path
    for size, run in (("one comparison", small), ("a million slices", large)):
        yield "report --format html", size, timer.time_command("labkit", "report", run, "--format=html")
        yield "compare", f"twice {size}", timer.time_command("labkit", "compare", run, run)


def time_doctor(timer: CommandTimer) -> Iterator[TimingRow]:
    """Time `doctor`. The hosts are aliases of this machine, so the time excludes a network."""
    yield "doctor", "this machine", timer.time_command("labkit", "doctor")
    hosts = {f"host{number}.example": None for number in range(_HOST_COUNT)}
    fleet = timer.write_json("fleet.yml", {"all": _build_local_group({"machines": {"hosts": hosts}})})
    yield "doctor -i", f"{_HOST_COUNT} hosts", timer.time_command("labkit", "doctor", "-i", fleet)


def build_lab_inventory(instance_count: int) -> dict[str, object]:
    """Return a local inventory whose instances cycle through the combinations of TLS and encryption."""
    instances = {
        f"lab{number}": {
            "tls_level": ("off", "required")[number & 1],
            "encryption_level": ("off", "full")[number & 2 > 0],
        }
        for number in range(instance_count)
    }
    groups: dict[str, dict[str, object]] = {
        "machines": {"hosts": {"localhost": None}},
        "instances": {"hosts": instances, "vars": {"server_flavour": "mariadb"}},
    }
    return {"all": _build_local_group(groups)}


def time_playbooks(timer: CommandTimer) -> Iterator[TimingRow]:
    large = timer.write_json("lab.yml", build_lab_inventory(_INSTANCE_COUNT))
    for size, inventory in (("4 instances", ROOT / "inventory"), (f"{_INSTANCE_COUNT} instances", large)):
        try:
            for label in ("lab.yml", "lab.yml again"):
                yield label, size, timer.time_command("ansible-playbook", "-i", inventory, "playbooks/lab.yml")
        finally:
            seconds = timer.time_command("ansible-playbook", "-i", inventory, "playbooks/down.yml")
        yield "down.yml", size, seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        timer = CommandTimer(Path(directory))
        rows = [
            row
            for part in (time_commands_without_input, time_plans, time_reports, time_doctor, time_playbooks)
            for row in part(timer)
        ]
    print(tabulate(rows, ("Command", "Input", "Seconds"), floatfmt=".2f"))


if __name__ == "__main__":
    main()
