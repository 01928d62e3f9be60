"""Measures accuracy: false alarms on identical variants, bias against plain sysbench, and injected costs."""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from textwrap import dedent

import numpy as np

from benchmarks.lab import BenchmarkLab, get_throughput_result, open_lab
from labkit.analysis import statistics
from labkit.analysis.statistics import Effect
from labkit.reports.costs import format_change, format_interval
from labkit.reports.report import Report
from labkit.results.model import MIN_BLOCK_COUNT, TWIN

# A variant's sessions set @every, and then do one uncounted transaction after that many: a cost of 1 in @every + 1.
_INJECTED_COST_SCRIPT = """
require("oltp_read_write")
local plain_init, plain_event, every, done = thread_init, event, 0, 0
function thread_init()
   plain_init()
   every = tonumber(con:query_row("SELECT COALESCE(@every, 0)"))
end
function event()
   plain_event()
   done = done + 1
   if every > 0 and done % every == 0 then plain_event() end
end
"""
# A variant's session sets @every, and then stalls in the server once after that many transactions.
_STALL_SECONDS, _STALL_PERIOD = 0.1, 200
_INJECTED_STALL_SCRIPT = _INJECTED_COST_SCRIPT.replace(
    "then plain_event()", f'then con:query("DO SLEEP({_STALL_SECONDS})")'
)
_MIN_PAIR_COUNT = 12
_REFERENCES = {
    "tls": ("{tls: required}", "{name: oltp_read_write}", "128M", 2),
    "disk-bound": ("{encryption: full}", "{name: oltp_write_only, data: 3x}", "24M", 4),
}


def _generate_cpu_bursts() -> None:
    while True:
        busy_until = time.monotonic() + random.expovariate(1 / 0.3)
        while time.monotonic() < busy_until:
            pass
        time.sleep(random.expovariate(1 / 0.5))


@contextmanager
def run_cpu_interference() -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=_generate_cpu_bursts)
    process.start()
    try:
        yield
    finally:
        process.kill()


def measure_false_alarms() -> None:
    """Each run compares four identical variants and the twin. Those of one run share their baseline."""
    names = ["a", "b", "c", "d"]
    matrix = f"variants: {{baseline: , {': , '.join(names)}: }}\nworkloads: {{name: oltp_read_write, rows: 10000}}"
    with open_lab(matrix) as lab:
        for label, run_count, interference in (
            ("quiet", 8, nullcontext()),
            ("beside bursts of CPU load", 4, run_cpu_interference()),
        ):
            with interference:
                reports = [lab.run_measurement(precision=3, time_limit=20) for _ in range(run_count)]
            results = [get_throughput_result(report, name) for report in reports for name in (*names, TWIN)]
            miss_count = sum(not result.effect.low_pct <= 0 <= result.effect.high_pct for result in results)
            false_verdict_count = sum(result.verdict in ("slower", "faster") for result in results)
            half_width_pct = np.median([result.effect.half_width_pct for result in results])
            print(
                f"{label}: {miss_count} of {len(results)} intervals missed zero (median ±{half_width_pct:.1f}%), "
                f"{false_verdict_count} false verdicts",
                flush=True,
            )


def measure_bias(server: str, case: str, time_limit: float) -> None:
    """Alternate one labkit block with a pair of 4 s sysbench runs, until both intervals are narrow or `time_limit`."""
    variant, workload, pool, tolerance = _REFERENCES[case]
    matrix = f"""
        servers: ["{server}"]
        variants: {{a: , b: {variant}}}
        workloads: {workload}
        settings: {{innodb_buffer_pool_size: {pool}}}
    """
    pairs = []
    with open_lab(dedent(matrix)) as lab:
        deadline = time.monotonic() + time_limit
        for block in lab.iterate_block_rates():
            plain = _measure_reference_rates(lab)
            pairs.append(((block["a"] + block[TWIN]) / 2, block["b"], plain["a"], plain["b"]))
            if len(pairs) < MIN_BLOCK_COUNT:
                continue
            labkit_a, labkit_b, reference_a, reference_b = np.array(pairs).T
            effects = [
                _estimate_ratio(labkit_b, labkit_a),
                _estimate_ratio(reference_b, reference_a),
                _estimate_ratio(labkit_a, reference_a),
            ]
            is_narrow = all(map(Effect.has_converged, effects, (tolerance, tolerance, 5), strict=True))
            if (is_narrow and len(pairs) >= _MIN_PAIR_COUNT) or time.monotonic() > deadline:
                break
    labkit_change, reference_change, baseline_difference = (
        f"{format_change(effect)} ({format_interval(effect)})" for effect in effects
    )
    print(
        f"{case}, {len(pairs)} pairs: labkit {labkit_change}, reference {reference_change}; "
        f"baseline {labkit_a.mean():,.0f} against {reference_a.mean():,.0f} tx/s, {baseline_difference}",
        flush=True,
    )


def _measure_reference_rates(lab: BenchmarkLab) -> dict[str, float]:
    clients = lab.start_reference_instances(["a", "b"], shared=False)
    order = random.sample(list(clients), len(clients))
    for name in order:
        clients[name].measure_throughput(1, suspend_afterwards=True)
    return {name: clients[name].measure_throughput(4, suspend_afterwards=True) for name in order}


def _estimate_ratio(rates: statistics.FloatArray, reference: statistics.FloatArray) -> Effect:
    effect = statistics.estimate_contrast(statistics.compute_ratio, [(1, np.column_stack([rates, reference]))])
    assert effect
    return effect


def _measure_injections(script_text: str, periods: dict[str, int], threads: int) -> Report:
    """Measure the Lua script `script_text` with one variant for each of `periods`, which is its @every."""
    variants = ", ".join(f"{name}: {{settings: {{init_connect: SET @every = {n}}}}}" for name, n in periods.items())
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "injected.lua")
        script.write_text(script_text)
        options = "{table_size: 50000, rand_type: uniform}"
        workload = f"{{name: lua, script: {script}, threads: {threads}, options: {options}}}"
        with open_lab(f"variants: {{baseline: , {variants}}}\nworkloads: {workload}") as lab:
            return lab.run_measurement(precision=0.5, time_limit=90)


def _print_recovery(label: str, expected_pct: float, effect: Effect) -> None:
    print(f"{label}, {expected_pct:+.1f}%: found {format_change(effect)} ({format_interval(effect)})", flush=True)


def measure_injected_costs() -> None:
    periods = {"small": 49, "large": 11}  # a variant with over 10% more work would get no result
    report = _measure_injections(_INJECTED_COST_SCRIPT, periods, threads=2)
    for name, every in periods.items():
        _print_recovery("injected work", -100 / (every + 1), get_throughput_result(report, name).effect)


def measure_injected_stall() -> None:
    """With one thread, the stalls add a known time to each transaction."""
    report = _measure_injections(_INJECTED_STALL_SCRIPT, {"stalling": _STALL_PERIOD}, threads=1)
    result = get_throughput_result(report, "stalling")
    expected_ratio = 1 / (1 + result.comparison.baseline * _STALL_SECONDS / _STALL_PERIOD)
    _print_recovery("injected stalls", 100 * (expected_ratio - 1), result.effect)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["false-alarms", *_REFERENCES, "known-costs", "stalls"])
    parser.add_argument("--server", default="mariadb", help="for the bias")
    parser.add_argument("--time-limit", type=float, default=1200, help="seconds for each case of bias")
    options = parser.parse_args()
    biases = {case: partial(measure_bias, options.server, case, options.time_limit) for case in _REFERENCES}
    checks: dict[str, Callable[[], None]] = {
        "false-alarms": measure_false_alarms,
        **biases,
        "known-costs": measure_injected_costs,
        "stalls": measure_injected_stall,
    }
    for name, check in checks.items():
        if options.only in (None, name):
            check()


if __name__ == "__main__":
    main()
