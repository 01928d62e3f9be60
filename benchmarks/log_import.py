"""Measures `labkit workload import` on real logs: its speed and groups against pt-query-digest, and its round trip."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.software import deb_packages
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from benchmarks.lab import open_lab
from labkit.paths import get_cache_directory
from labkit.query_logs.log_import import LogImport
from labkit.query_logs.statement_kinds import StatementKind
from labkit.reports.costs import format_change, format_interval
from tests.support.query_logs import record_sysbench_logs

_PRINT_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEER_TYPES = {"slow": "slowlog", "general": "genlog"}


def build_peer_command(kind: str, *arguments: str | Path) -> list[str | Path]:
    root = SoftwareCache(get_cache_directory()).ensure_entry(
        "percona-toolkit", lambda path: deb_packages.unpack_packages(["percona-toolkit"], path)
    )
    return ["perl", root / "usr/bin/pt-query-digest", "--no-version-check", f"--type={_PEER_TYPES[kind]}", *arguments]


def measure_command(command: Sequence[str | Path]) -> tuple[float, int]:
    """Return the seconds that `command` takes, and its peak memory in MiB."""
    start_time = time.monotonic()
    # Through a small process, since a child starts with the peak memory of its parent.
    output = subprocess.check_output([sys.executable, "-Sc", _PRINT_PEAK_MEMORY, *command], stderr=subprocess.DEVNULL)
    return time.monotonic() - start_time, int(output.split()[-1]) >> 10


def compare_speed(log: Path, kind: str, megabytes: int) -> None:
    """Time both tools on as many copies of `log` as make `megabytes`."""
    large_log, content = log.with_name("large.log"), log.read_bytes()
    with large_log.open("wb") as file:
        file.writelines([content] * max(1, round(megabytes * 1e6 / len(content))))
    labkit = Path(sys.executable).with_name("labkit")
    seconds, memory = measure_command([labkit, "workload", "import", large_log, "--force", "--out", f"{log}.sql"])
    peer_seconds, peer_memory = measure_command(build_peer_command(kind, large_log))
    print(
        f"{kind} log, {large_log.stat().st_size / 1e6:,.0f} MB: labkit {seconds:.1f} s and {memory} MiB, "
        f"pt-query-digest {peer_seconds:.1f} s and {peer_memory} MiB: {peer_seconds / seconds:.1f} times as fast",
        flush=True,
    )


def count_peer_groups(log: Path, kind: str) -> Iterator[tuple[str, int]]:
    """Yield the fingerprint and the count of each of pt-query-digest's groups in `log`."""
    output = subprocess.check_output(build_peer_command(kind, "--output=json", "--limit=100%", log), text=True)
    for group in json.loads(output[output.index("{") :])["classes"]:
        yield group["fingerprint"], group["query_count"]


def compare_groups(log: Path, kind: str) -> None:
    """Compare the counts of reads and writes. The peer fingerprints labkit's templates too, as it merges more."""
    templates_log = log.with_name("templates.log")
    with templates_log.open("w") as file:
        for template in LogImport([log]).sample.list_templates():
            if template.kind in (StatementKind.READ, StatementKind.WRITE):
                entry = f"# Query_time: 0  Lock_time: 0\n{template.fingerprint.replace('?', '1')};\n"
                file.write(f"# User@Host: a[a] @ b []\n{entry}" * template.statement_count)
    # The peer counts every execution of a prepared statement in a general log as one command.
    peer_log = log.with_name("peer.log")
    peer_log.write_bytes(log.read_bytes().replace(b" Execute\t", b" Query\t"))
    counts = Counter(dict(count_peer_groups(templates_log, "slow")))
    verbs = re.compile(r"(select|insert|update|delete|replace|call) ")
    peer_counts = Counter({text: count for text, count in count_peer_groups(peer_log, kind) if verbs.match(text)})
    differences = {text: (counts[text], peer_counts[text]) for text in counts | peer_counts}
    differences = {text: pair for text, pair in differences.items() if pair[0] != pair[1]}
    print(f"{kind} log: {len(peer_counts)} groups of {peer_counts.total():,} statements; differences: {differences}")


def measure_round_trip(directory: Path, server: str, time_limit: float) -> None:
    """Measure TLS on sysbench's own script, and on the import of its general log, in one run."""
    queries = directory / "queries.sql"
    queries.write_text(LogImport([directory / "general.log"]).render_queries().text)
    matrix = f"""
        servers: ["{server}"]
        variants: {{baseline: , tls: {{tls: required}}}}
        workloads:
          - {{name: oltp_read_write, rows: 10000}}
          - {{name: sql, load: {directory / "dump.sql"}, queries: {queries}, database: shop}}
    """
    with open_lab(matrix) as lab:
        report = lab.run_measurement(precision=0.7, time_limit=time_limit)
    for result in report.results:
        if result.is_primary:
            effect, rate = result.effect, result.comparison.baseline
            print(
                f"TLS on {result.cell.workload}: {format_change(effect)} ({format_interval(effect)}), {rate:.0f} tx/s"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["groups", "speed", "round-trip"])
    parser.add_argument("--server", default="mariadb")
    parser.add_argument("--megabytes", type=int, default=100, help="of each log whose import is timed")
    parser.add_argument("--time-limit", type=float, default=180, help="seconds for the round trip")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        record_sysbench_logs(directory, options.server, event_count=2000)
        for kind in _PEER_TYPES:
            if options.only in (None, "groups"):
                compare_groups(directory / f"{kind}.log", kind)
            if options.only in (None, "speed"):
                compare_speed(directory / f"{kind}.log", kind, options.megabytes)
        if options.only in (None, "round-trip"):
            measure_round_trip(directory, options.server, options.time_limit)


if __name__ == "__main__":
    main()
