"""Seeded simulations of runs that reboot their host, which check the coverage of 95% intervals."""

import copy

import numpy as np
import pytest

from labkit.analysis.metrics import THROUGHPUT
from labkit.analysis.samples import SampleTable
from labkit.planning.plan import Plan
from labkit.results.model import TWIN
from labkit.scheduling.repetitions import FixedDurationSchedule, RepetitionState
from tests.support.simulated_host import build_plan_from_yaml
from tests.support.synthetic import build_block_record, build_raw_samples


def simulate_run(plan: Plan, rng, boot_offset, drift, step_size):
    """Return the block records of a run in which every variant is 5% slower than the baseline.

    The log of the host's speed has an offset for each boot, with the standard deviation `boot_offset`. In each block
    it changes by `drift`, plus a random step with the standard deviation `step_size`.
    """
    records, boot, offset, log_speed = [], None, 0.0, 0.0
    for group_run in plan.group_runs:
        if not RepetitionState(plan, records).is_due(group_run):
            break
        if boot != (boot := (group_run.repetition, group_run.group.position.boot_index)):
            offset = rng.normal(0, boot_offset)
        schedule = FixedDurationSchedule(plan, group_run, {})
        while request := schedule.get_next_request("db1"):
            log_speed += drift + rng.normal(0, step_size)
            ((cell, (name,)),) = request.variants.items()
            speed_ratio = 1 if name in ("baseline", TWIN) else 0.95
            event_count = 1000 * np.exp(log_speed + offset + rng.normal(0, 0.005)) * speed_ratio
            block = build_block_record(
                cell.id,
                {name: build_raw_samples([event_count])},
                machine="db1",
                seconds=schedule.seconds / 3.5,
                load_seconds=0,
                restart_seconds=0,
                repetition=group_run.repetition,
                position=group_run.group.position,
            )
            records.append(block)
            schedule.add_block(block)
    return records


def measure_coverage(plan: Plan, runs, variant="lsm=yama", true_change_pct=-5):
    """Return the fraction of `runs` whose interval contains `true_change_pct`, and their mean change in percent."""
    effects = []
    for blocks in runs:
        sample_table = SampleTable("baseline")
        for block in blocks:
            sample_table.add_block(block)
        effects.append(sample_table.compare_with_baseline(plan.cells[0], variant, THROUGHPUT).effect)
    coverage = np.mean([effect.low_pct <= true_change_pct <= effect.high_pct for effect in effects])
    print(
        f"{variant}: coverage {coverage:.3f}, {np.mean([effect.replicate_count for effect in effects]):.1f} replicates"
    )
    return coverage, np.mean([effect.change_pct for effect in effects])


@pytest.mark.parametrize(
    ("drift", "step_size"),
    [(0, 0), (0.003, 0), (0, 0.01)],
    ids=["an offset", "and a steady drift", "and a random walk"],
)
def test_intervals_over_boots_have_nominal_coverage(tmp_path, drift, step_size):
    plan = build_plan_from_yaml(tmp_path, "axes: {lsm: [none, yama]}\nprecision: 4%\nlaps: 6")
    rng = np.random.default_rng(1)
    runs = [simulate_run(plan, rng, 0.02, drift, step_size) for _ in range(500)]
    coverage, mean = measure_coverage(plan, runs)
    assert 0.93 <= coverage < 1  # 95% less two standard errors of 500 trials
    assert mean == pytest.approx(-5, abs=0.2)
    assert measure_coverage(plan, runs, TWIN, 0)[0] >= 0.93


def test_coverage_is_too_low_when_blocks_of_one_boot_count_as_separate_replicates(tmp_path):
    plan = build_plan_from_yaml(tmp_path, "axes: {lsm: [none, yama]}\nprecision: 4%\nlaps: 6")
    rng = np.random.default_rng(1)
    runs = [simulate_run(plan, rng, 0.02, 0, 0) for _ in range(100)]
    runs_with_split_boots = [
        [copy.replace(block, repetition=3 * block.repetition + index % 3) for index, block in enumerate(blocks)]
        for blocks in runs
    ]
    assert measure_coverage(plan, runs_with_split_boots)[0] < 0.88


def test_standard_error_excludes_boot_noise_for_a_variant_in_the_same_boot_as_the_baseline(tmp_path):
    plan = build_plan_from_yaml(tmp_path, "axes: {selinux: [permissive, enforcing, disabled]}\nprecision: 0.01%")
    sample_table = SampleTable("baseline")
    for block in simulate_run(plan, np.random.default_rng(1), 0.1, 0, 0):
        sample_table.add_block(block)
    same_boot_error, other_boot_error, twin_error = (
        sample_table.compare_with_baseline(plan.cells[0], name, THROUGHPUT).effect.standard_error
        for name in ("selinux=enforcing", "selinux=disabled", TWIN)
    )
    assert 5 * same_boot_error < min(other_boot_error, twin_error)
