"""Start-up beside ansible's, the marker search beside grep, and set-up time and memory as a matrix grows."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.system.files import find_bytes

_FOUR_VARIANTS = """
axes: {tls: [off, required], encryption: [off, full]}
workloads: {name: oltp_read_write, tables: 2, rows: 50000}
time_limit: 1s
"""


def time_alternately(
    subject: Callable[[], object], reference: Callable[[], object], repeats: int
) -> tuple[float, float]:
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(repeats):
        for action, durations in zip((subject, reference), times, strict=True):
            start_time = time.perf_counter()
            action()
            durations.append(time.perf_counter() - start_time)
    return statistics.median(times[0]), statistics.median(times[1])


def build_command_runner(*argv: str | Path) -> Callable[[], object]:
    return lambda: subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)


def measure_start_up() -> None:
    subject, reference = time_alternately(
        build_command_runner("labkit", "--help"), build_command_runner("ansible", "--version"), 10
    )
    print(
        f"labkit --help {subject * 1000:.0f} ms, ansible --version {reference * 1000:.0f} ms: "
        f"{subject / reference:.2f} of it"
    )


def measure_marker_search(directory: Path) -> None:
    """Time the marker search on a file that is half random bytes, like ciphertext, and half digits, like rows."""
    path, marker = directory / "data", os.urandom(16).hex()
    digits = bytes(b"0123456789-"[byte % 11] for byte in range(256))
    with path.open("wb") as file:
        for _ in range(1024):
            file.write(os.urandom(1 << 20) + os.urandom(1 << 20).translate(digits))
    subject, reference = time_alternately(
        lambda: find_bytes(path, marker.encode()), build_command_runner("grep", "-rF", marker, directory), 3
    )
    path.unlink()
    print(
        f"marker search in 2 GiB {subject:.2f} s, grep -rF {reference:.2f} s: {reference / subject:.1f} times its speed"
    )


def run_matrix(directory: Path, name: str, matrix: str) -> None:
    """Run `matrix` in a child process, whose peak memory is the controller's, and print its timings."""
    (directory / "matrix.yml").write_text(matrix)
    start_time = time.monotonic()
    argv = [sys.executable, "-m", __spec__.name, "controller", "matrix", "run", "--out", name]
    peak = subprocess.run(argv, cwd=directory, capture_output=True, text=True, check=True).stdout.split()[-1]
    wall_seconds = time.monotonic() - start_time
    report = json.loads(subprocess.check_output(["labkit", "report", directory / name, "--format", "json"]))
    comparisons = sum(result["metric"] == "throughput" for result in report["results"])
    print(
        f"{name}: proven in {report['seconds']['provision']:.1f} s; "
        f"{comparisons} comparisons in {wall_seconds:.0f} s in all; "
        f"controller's peak memory {peak} MiB",
        flush=True,
    )


def build_large_matrix(count: int) -> str:
    variants = {f"v{number}": {"tls": "required" if number % 2 else "off"} for number in range(count)}
    workload = {"name": "oltp_point_select", "rows": 5000, "threads": [1, 2, 4, 8, 16]}
    return json.dumps({"variants": variants, "workloads": workload, "time_limit": "1s"})


def run_controller() -> None:
    from labkit.commands import main as labkit

    try:
        labkit(sys.argv[2:])
    finally:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        measure_start_up()
        measure_marker_search(directory)
        run_matrix(directory, "4 variants", _FOUR_VARIANTS)
        for count in (8, 32):
            run_matrix(directory, f"{count} variants by 5 thread counts", build_large_matrix(count))


if __name__ == "__main__":
    run_controller() if sys.argv[1:2] == ["controller"] else main()
