"""The blocks that AdaptiveSchedule requests."""

import pytest

from labkit.results.model import TWIN, Cell, Variant
from labkit.scheduling.adaptive import AdaptiveSchedule
from tests.support.simulated_host import build_plan_from_yaml
from tests.support.synthetic import build_block_record, build_raw_samples

CELL = Cell("cell1", 0, "first", 1, None, {}, "tx/s")
VARIANTS = [Variant(name, {"x": {"level": "off"}}, {}, {}) for name in ("baseline", TWIN, "steady", "noisy")]


def run_schedule(schedule: AdaptiveSchedule):
    """Run `schedule` to its end, and return each request's variants by cell. Only `noisy` varies between blocks."""
    requests = []
    while request := schedule.get_next_request():
        requests.append(request.variants)
        ((cell, names),) = request.variants.items()
        noise = 300 * (len(requests) % 3)
        samples = {name: build_raw_samples([1000 + (noise if name == "noisy" else 0)]) for name in names}
        schedule.add_block(build_block_record(cell.id, samples))
    return requests


def test_schedule_stops_requesting_a_variant_once_it_converges():
    requests = run_schedule(AdaptiveSchedule([[CELL]], VARIANTS, 1, 10))
    all_names = [variant.name for variant in VARIANTS]
    assert [request[CELL] for request in requests] == [all_names] * 4 + [["baseline", TWIN, "noisy"]] * 6


def test_schedule_with_a_tiny_time_limit_requests_three_blocks_per_workload():
    second_cell = Cell("cell2", 1, "second", 1, None, {}, "tx/s")
    requests = run_schedule(AdaptiveSchedule([[CELL], [second_cell]], VARIANTS, 1, 0.1))
    assert sorted(cell.id for request in requests for cell in request) == ["cell1"] * 3 + ["cell2"] * 3


def test_schedule_requests_nothing_once_the_baseline_is_dropped():
    schedule = AdaptiveSchedule([[CELL]], VARIANTS, 1, 10)
    schedule.drop_variant("baseline")
    assert schedule.get_next_request() is None


def test_schedule_omits_a_variant_that_cannot_affect_the_workload():
    variants = [*VARIANTS[:3], Variant("login", {"x": {"level": "on"}}, {}, {})]
    cell = Cell("cell1", 0, "first", 1, None, {}, "tx/s", unmeasured_controls=["x"])
    assert run_schedule(AdaptiveSchedule([[cell]], variants, 1, 10))[0] == {cell: ["baseline", TWIN, "steady"]}


@pytest.mark.parametrize("workload_count", [1, 3])
def test_schedule_fits_four_blocks_of_each_workload_into_the_time_limit(workload_count):
    groups = [[Cell(f"cell{index}", index, "first", 1, None, {}, "tx/s")] for index in range(workload_count)]
    schedule, block_count = AdaptiveSchedule(groups, VARIANTS, 0.001, 300), 0
    while request := schedule.get_next_request():
        ((cell, names),) = request.variants.items()
        block_count += 1
        samples = {name: build_raw_samples([1000 + index * block_count]) for index, name in enumerate(names)}
        seconds = max(6, request.max_seconds)
        schedule.add_block(build_block_record(cell.id, samples, seconds=seconds, load_seconds=seconds - 0.1))
    assert (block_count, schedule.elapsed_seconds) == (4 * workload_count, pytest.approx(300))


def test_schedule_plans_three_longer_blocks_if_restarts_leave_too_little_time_for_four():
    cell = Cell("cell1", 0, "first", 1, None, {}, "tx/s")
    schedule, durations = AdaptiveSchedule([[cell]], VARIANTS, 0.001, 40), []
    while request := schedule.get_next_request():
        names = request.variants[cell]
        samples = {name: build_raw_samples([1000 + index * len(durations)]) for index, name in enumerate(names)}
        durations.append(seconds := request.max_seconds)
        restart_seconds = 10 - 1.5 * len(names)  # with each instance's warm-up and slice, a block needs 10 s
        restart_seconds *= 2 if len(durations) == 1 else 1  # the first also takes the snapshots
        timing = {"seconds": seconds, "restart_seconds": restart_seconds, "load_seconds": seconds - restart_seconds}
        schedule.add_block(build_block_record(cell.id, samples, **timing))
    assert durations == pytest.approx([10, 40 / 3, 40 / 3])


def test_remaining_time_covers_the_required_blocks_after_the_time_limit_has_passed():
    schedule = AdaptiveSchedule([[CELL]], VARIANTS, 1, 1)
    samples = {variant.name: build_raw_samples([1000]) for variant in VARIANTS}
    schedule.add_block(build_block_record(CELL.id, samples, seconds=6, load_seconds=6, restart_seconds=0))
    assert schedule.estimate_remaining_seconds() == 12


def test_cell_groups_join_only_read_only_workloads_and_one_writer_on_the_same_data(tmp_path):
    workloads = "[oltp_delete, oltp_read_only, {name: oltp_point_select, rows: 7}, oltp_insert, connect, statements]"
    plan = build_plan_from_yaml(tmp_path, f"variants: {{a: , b: }}\nworkloads: {workloads}")
    assert [[*dict.fromkeys(cell.workload for cell in group)] for group in plan.cell_groups] == [
        ["oltp_delete", "oltp_read_only", "connect"],
        ["oltp_point_select"],
        ["oltp_insert"],
        ["statements"],
    ]


def test_ignore_omits_the_variants_that_change_only_those_controls(tmp_path):
    variants = "{a: , b: {encryption: full}, c: {encryption: full, tls: required}}"
    plan = build_plan_from_yaml(tmp_path, f"variants: {variants}\nworkloads: {{name: connect, ignore: Encryption}}")
    schedule = AdaptiveSchedule(plan.cell_groups, plan.groups[0].variants, 1, 10)
    assert schedule.get_next_request().variants == {plan.cells[0]: ["a", TWIN, "c"]}


def test_schedule_gives_each_cell_three_blocks_after_stored_blocks_of_one_cell_each():
    cells = [Cell(f"cell{index}", index, "first", 1, None, {}, "tx/s") for index in range(3)]
    schedule = AdaptiveSchedule([cells], VARIANTS, 1, 1)
    for cell in cells:
        schedule.add_block(build_block_record(cell.id, {each.name: build_raw_samples([1000]) for each in VARIANTS}))
    assert list(schedule.get_next_request().variants) == cells


def test_elapsed_time_counts_a_pilot_block_once_whether_it_is_live_or_stored():
    samples = {variant.name: build_raw_samples([1000]) for variant in VARIANTS}
    live, resumed = (AdaptiveSchedule([[CELL]], VARIANTS, 1, 10) for _ in range(2))
    live.add_pilot_block(build_block_record(CELL.id, samples, seconds=2))
    for schedule in (live, resumed):
        schedule.add_block(build_block_record(CELL.id, samples, pilot_seconds=2))
    assert live.elapsed_seconds == resumed.elapsed_seconds == 3
