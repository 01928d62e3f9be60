"""Time to a ±1% answer: labkit, hyperfine and alternating sysbench runs, in turns on the same instances.

Each method compares the same pair again and again. The spread of its answers is its true error, which falls with the
square root of time. Every repeat has a fresh start, since repeats on one start would share that start's offset and hide
it, but only labkit is charged for starts. A whole labkit run is timed too: it also pays for its twin, and for having
to learn its own error.
"""

import argparse
import itertools
import json
import math
import shlex
import statistics
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.software import deb_packages
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from benchmarks.lab import BenchmarkLab, PlainSysbench, get_throughput_result, open_lab
from labkit.paths import get_cache_directory

MATRIX = """
servers: ["{server}"]
variants: {{baseline: {{}}, tls: {{tls: required}}}}
workloads: {{name: {workload}, rows: {rows}, threads: {threads}}}
cpus: {cpus}
"""
Clients = dict[str, PlainSysbench]


def measure_with_hyperfine(clients: Clients, rate: float) -> float:
    root = SoftwareCache(get_cache_directory()).ensure_entry(
        "hyperfine", lambda path: deb_packages.unpack_packages(["hyperfine"], path)
    )
    events = round(0.3 * rate)
    commands = [shlex.join([*client.command, "--time=0", f"--events={events}", "run"]) for client in clients.values()]
    export = Path(clients["baseline"].directory, "hyperfine.json")
    options = ["--shell=none", "--runs=10", "--style=none", f"--export-json={export}"]
    subprocess.run([root / "usr/bin/hyperfine", *options, *commands], check=True, capture_output=True)
    baseline, variant = (result["mean"] for result in json.loads(export.read_text())["results"])
    return math.log(baseline / variant)


def measure_by_alternating(clients: Clients, _rate: float) -> float:
    baseline, variant = (client.measure_throughput(5) for client in clients.values())
    return math.log(variant / baseline)


_PEERS = {"hyperfine": measure_with_hyperfine, "alternating": measure_by_alternating}


@dataclass
class MethodResults:
    """One method's estimates, as logarithms of the throughput ratio, and their total duration."""

    estimates: list[float] = field(default_factory=list)
    seconds: float = 0

    def add_estimate(self, estimate: float, seconds: float) -> None:
        self.estimates.append(estimate)
        self.seconds += seconds

    @property
    def seconds_to_one_percent(self) -> float:
        return self.seconds / len(self.estimates) * max(1, (1.96 * statistics.stdev(self.estimates) / 0.01) ** 2)


def measure_methods(
    lab: BenchmarkLab, peer_names: list[str], layouts: list[str], repeats: int
) -> dict[str, MethodResults]:
    methods: dict[str, MethodResults] = defaultdict(MethodResults)
    peers = {name: _PEERS[name] for name in peer_names}
    blocks = lab.iterate_block_rates()
    for _ in range(repeats):
        start_time = time.monotonic()
        rates = next(blocks)
        methods["labkit"].add_estimate(
            math.log(rates["tls"] / rates["baseline"]), (time.monotonic() - start_time) * 2 / len(rates)
        )
        for layout, (name, peer) in itertools.product(layouts, peers.items()):
            clients = lab.start_reference_instances(["baseline", "tls"], layout == "shared")
            rate = min(client.measure_throughput(1) for client in clients.values())
            start_time = time.monotonic()
            estimate = peer(clients, rate)
            methods[f"{name}, {layout} CPUs"].add_estimate(estimate, time.monotonic() - start_time)
    return methods


def time_complete_run(lab: BenchmarkLab) -> float:
    report = lab.run_measurement(1, 90)
    effect, seconds = get_throughput_result(report, "tls").effect, report.run_summary.seconds
    print(
        f"a whole labkit run: {seconds['measure']:.1f} s for {effect.change_pct:+.1f}% ±{effect.half_width_pct:.2f} in "
        f"{effect.replicate_count} blocks, {seconds['under_load'] / seconds['measure']:.0%} under load"
    )
    return seconds["measure"] * max(1, effect.half_width_pct) ** 2  # if the time limit came first


def format_speedup(peer_seconds: list[float], labkit_seconds: list[float]) -> str:
    ratios = [peer / labkit_time for peer, labkit_time in zip(peer_seconds, labkit_seconds, strict=True)]
    return f"{statistics.median(ratios):.1f} times sooner ({min(ratios):.1f} to {max(ratios):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="mariadb")
    parser.add_argument("--workload", default="oltp_read_write")
    parser.add_argument("--cpus", default="separate", choices=["separate", "shared"], help="labkit's layout")
    parser.add_argument("--layouts", help="the peers' layouts, such as shared,separate; by default labkit's")
    parser.add_argument("--peers", default="hyperfine", help=f"any of {','.join(_PEERS)}")
    for name, number in {"rows": 50000, "threads": 2, "trials": 3, "repeats": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=number)
    options = parser.parse_args()
    layouts = (options.layouts or options.cpus).split(",")
    complete_run_seconds: list[float] = []
    required_seconds: dict[str, list[float]] = defaultdict(list)
    with open_lab(MATRIX.format(**vars(options))) as lab:
        for _ in range(options.trials):
            complete_run_seconds.append(time_complete_run(lab))
            for name, repeats in measure_methods(lab, options.peers.split(","), layouts, options.repeats).items():
                required_seconds[name].append(repeats.seconds_to_one_percent)
                mean, deviation = 100 * statistics.mean(repeats.estimates), 100 * statistics.stdev(repeats.estimates)
                print(
                    f"{name}: {required_seconds[name][-1]:.1f} s, from answers of {mean:+.1f}, sd {deviation:.2f}",
                    flush=True,
                )
    labkit_seconds = required_seconds.pop("labkit")
    required_seconds["each trial's best peer"] = [min(trial) for trial in zip(*required_seconds.values(), strict=True)]
    for name, peer_seconds in sorted(required_seconds.items(), key=lambda item: statistics.median(item[1])):
        print(
            f"Against {name}: {format_speedup(peer_seconds, labkit_seconds)} for each pair, "
            f"and {format_speedup(peer_seconds, complete_run_seconds)} for a whole run"
        )


if __name__ == "__main__":
    main()
