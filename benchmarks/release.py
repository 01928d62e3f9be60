"""The built-in matrix and `lab.yml`, alternating with those of the first release. Needs a clone of the repository."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

from benchmarks.commands import ROOT, build_lab_inventory, link_software_cache
from labkit.matrix.loader import BUILT_IN_MATRIX_PATH

_RELEASE_COMMIT = "79e8b17"
_MIN_DECIDED_COST_PCT = 5
Measurements = dict[str, float]  # by label; lower is better


class Checkout:
    """Runs the commands of the checkout `root`, with labs and runs of its own under `directory`."""

    def __init__(self, root: Path, directory: Path, matrix: str) -> None:
        self._root, self._directory = root, directory
        link_software_cache(directory)
        (directory / "matrix.yml").write_text(matrix)
        self._run_command("make", "setup")

    def measure_matrix(self) -> Measurements:
        """Time `make run`, and return its figures. Print the verdicts that are missing."""
        run = Path(tempfile.mkdtemp(dir=self._directory))
        start_time = time.monotonic()
        self._run_command("make", "run", f"ARGS={self._directory / 'matrix.yml'} --out {run}")
        seconds = time.monotonic() - start_time
        report = json.loads(self._run_command("labkit", "report", run, "--format=json"))
        results = [each for each in report["results"] if each["metric"] == "throughput"]
        half_width_pct = statistics.median(
            (each["high_pct"] - each["low_pct"]) / 2 for each in results if each["workload"].startswith("oltp_")
        )
        undecided = [
            f"{each['variant']} on {each['workload']} ({each['change_pct']:+.1f}%)"
            for each in results
            if each["verdict"] == "undecided" and each["change_pct"] <= -_MIN_DECIDED_COST_PCT
        ]
        print(f"{self._root.name}: {seconds:.0f} s, ±{half_width_pct:.1f}%, undecided: {undecided}", flush=True)
        records = map(json.loads, (run / "records.jsonl").read_text().splitlines())
        return {
            "make run, s": seconds,
            "outside blocks, s": seconds - sum(record["seconds"] for record in records if record["kind"] == "block"),
            "median OLTP half-width, %": half_width_pct,
            "s times squared half-width": seconds * half_width_pct**2,
            f"costs of {_MIN_DECIDED_COST_PCT}% or more with no verdict": len(undecided),
        }

    def time_playbook(self, name: str, instance_count: int) -> float:
        inventory = self._directory / "inventory.json"
        inventory.write_text(json.dumps(build_lab_inventory(instance_count)))
        start_time = time.monotonic()
        self._run_command("ansible-playbook", "-i", inventory, f"playbooks/{name}")
        return time.monotonic() - start_time

    def _run_command(self, *argv: str | Path) -> str:
        environment = os.environ | {
            "XDG_CACHE_HOME": str(self._directory),
            "PATH": os.pathsep.join([str(self._root / ".venv/bin"), os.environ["PATH"]]),
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        process = subprocess.run(
            argv, cwd=self._root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        if process.returncode:
            raise RuntimeError(f"{argv} failed in {self._root}:\n{process.stdout[-3000:]}{process.stderr[-2000:]}")
        return process.stdout


def measure_playbooks(checkouts: list[Checkout], instance_count: int, trial_count: int) -> list[list[Measurements]]:
    """Return, for each trial, each checkout's time for `lab.yml` on a lab that needs no change."""
    label = f"lab.yml with {instance_count} instances and no change, s"
    try:
        for checkout in checkouts:
            checkout.time_playbook("lab.yml", instance_count)
        return [
            [{label: checkout.time_playbook("lab.yml", instance_count)} for checkout in checkouts]
            for _ in range(trial_count)
        ]
    finally:
        for checkout in checkouts:
            checkout.time_playbook("down.yml", instance_count)


def print_trials(trials: list[list[Measurements]]) -> None:
    """Print the values of each figure in `trials`, which are pairs of the release's figures and this checkout's."""
    pairs_by_label: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for released, current in trials:
        for label, value in released.items():
            pairs_by_label[label].append((value, current[label]))
    rows = [
        [
            label,
            *(", ".join(f"{value:,.1f}" for value in values) for values in zip(*pairs, strict=True)),
            f"{statistics.median(old / new for old, new in pairs):.1f}" if all(new for _, new in pairs) else "",
        ]
        for label, pairs in pairs_by_label.items()
    ]
    print(tabulate(rows, ("Figure", _RELEASE_COMMIT, "This checkout", "Median ratio")), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["matrix", "playbook"])
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--matrix", type=Path, default=BUILT_IN_MATRIX_PATH, help="a matrix with OLTP workloads")
    options = parser.parse_args()
    matrix = options.matrix.read_text()
    with tempfile.TemporaryDirectory() as name:
        directory, released_root = Path(name), Path(name, _RELEASE_COMMIT)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, released_root], check=True)
        subprocess.run(["git", "-C", released_root, "checkout", "--quiet", _RELEASE_COMMIT], check=True)
        checkouts = [
            # The release has no key `ignore`.
            Checkout(released_root, directory / "released", matrix.replace(", ignore: [encryption]", "")),
            Checkout(ROOT, directory / "current", matrix),
        ]
        if options.only != "playbook":
            print_trials([[checkout.measure_matrix() for checkout in checkouts] for _ in range(options.trials)])
        if options.only != "matrix":
            print_trials([trial for count in (4, 16) for trial in measure_playbooks(checkouts, count, options.trials)])


if __name__ == "__main__":
    main()
