"""Variants that cannot share a host: the order of boots, and whole runs on a simulated host."""

from collections import Counter

import pytest

from labkit.analysis.statistics import Effect
from labkit.errors import BadInputError
from labkit.planning import host_configurations
from labkit.planning.host_configurations import HostRestrictions
from labkit.planning.render import format_plan
from labkit.planning.resources import AvailableResources
from labkit.reports.report import Report
from labkit.results.model import TWIN
from tests.support.simulated_host import SimulatedHost, build_plan_from_yaml

ALL_MODES = "axes: {selinux: [disabled, permissive, enforcing]}\n"
SAME_BOOT_MODES = "axes: {selinux: [permissive, enforcing]}\n"
# One block in each group run, and no early convergence.
SHORT_LIMITS = "time_limit: 0.000001s\nprecision: 0.001%\nlaps: 4\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    return SimulatedHost(tmp_path, monkeypatch)


def get_effects(report: Report) -> dict[str, Effect]:
    """Return the effect on the primary metric, by variant."""
    return {result.variant: result.effect for result in (*report.results, *report.twin_results) if result.is_primary}


def test_plan_with_several_boots_shows_each_reboot(tmp_path):
    output = format_plan(build_plan_from_yaml(tmp_path, ALL_MODES + "laps: 2"), AvailableResources.from_local_host())
    assert [" ".join(line.split()) for line in output.splitlines() if "reboot" in line.lower()] == [
        "1 reboot baseline",
        "1 reboot (twin)",
        "1 reboot and relabel selinux=permissive, then selinux=enforcing",
        "2 reboot selinux=enforcing, then selinux=permissive",
        "2 reboot (twin)",
        "2 reboot baseline",
        "Reboots: up to 6, 1 of them with a relabel, and one more if the host must be restored.",
    ]


def test_plan_needs_one_relabel_per_pair_of_repetitions_in_any_axis_order(tmp_path):
    plan = build_plan_from_yaml(tmp_path, "axes: {lsm: [none, selinux, yama, [yama, selinux], apparmor]}\nlaps: 6")
    assert host_configurations.count_relabels(group_run.group.variants[0] for group_run in plan.group_runs) == 3
    index_sums = Counter()
    for index, group_run in enumerate(plan.group_runs):
        index_sums[group_run.group.variants[0].name] += index
    assert len(index_sums) == 6 and len(set(index_sums.values())) == 1  # so a linear drift affects all variants equally


def test_plan_shares_a_boot_among_servers_and_variants_of_one_host_configuration(tmp_path):
    plan = build_plan_from_yaml(tmp_path, "servers: [mariadb, mysql]\naxes: {lsm: [none, yama], tls: [off, required]}")
    assert [(group.position.boot_index, len(group.variants)) for group in plan.groups] == [
        *[(0, 2)] * 2,
        *[(1, 1)] * 2,
        *[(2, 2)] * 2,
    ]


def test_plan_without_reboot_permission_skips_variants_outside_the_baseline_boot(tmp_path):
    plan = build_plan_from_yaml(
        tmp_path, "axes: {selinux: [permissive, enforcing, disabled]}", HostRestrictions(no_reboot_reason="no")
    )
    assert [(skip.variant, skip.reason) for skip in plan.skipped] == [
        ("selinux=disabled", "it takes a reboot from the baseline, and no")
    ]
    assert plan.has_repetitions and not plan.needs_reboots


@pytest.mark.parametrize("variant", ["selinux: enforcing, lsm: [yama]", "selinux: disabled, lsm: selinux"])
def test_plan_rejects_selinux_level_that_contradicts_the_lsm_stack(tmp_path, variant):
    with pytest.raises(BadInputError, match=r"(?i)variants\.a\..*selinux"):
        build_plan_from_yaml(tmp_path, f"variants: {{a: {{{variant}}}}}")


def test_run_with_repetitions_uses_new_boots_in_mirrored_order(host: SimulatedHost):
    report = host.run_matrix(ALL_MODES + SHORT_LIMITS)
    forward = [(1, "disabled"), (2, "disabled"), (3, "permissive"), (3, "enforcing")]
    pair = forward + [(7 - boot, mode) for boot, mode in reversed(forward)]
    assert host.measured_states == pair + [(boot + 6, mode) for boot, mode in pair]
    effects = get_effects(report)
    assert {effect.replicate_count for effect in effects.values()} == {4}
    for variant, expected_pct in {"selinux=permissive": -10, "selinux=enforcing": -20, TWIN: 0}.items():
        assert effects[variant].low_pct < expected_pct < effects[variant].high_pct
    assert not report.has_failed and report.run_summary.finished
    assert any("Raise laps" in diagnostic.text for diagnostic in report.diagnostics)


def test_run_alternates_same_boot_modes_without_a_reboot(host: SimulatedHost):
    host.mode = "permissive"
    effects = get_effects(host.run_matrix(SAME_BOOT_MODES + SHORT_LIMITS))
    assert effects["selinux=enforcing"].change_pct == pytest.approx(100 * (8 / 9 - 1))
    assert [mode[0] for _, mode in host.measured_states] == list("ppeepp" * 2)
    assert host.boot == 0


def test_run_with_one_host_configuration_has_no_repetitions(host: SimulatedHost):
    report = host.run_matrix("axes: {selinux: [enforcing], tls: [off, required]}\n" + SHORT_LIMITS)
    assert host.measured_states == [(1, "enforcing")]
    assert get_effects(report)["tls=required"].replicate_count == 3


def test_run_restores_the_original_state_for_a_variant_that_omits_the_control(host: SimulatedHost):
    host.run_matrix("variants: {found: {}, enforcing: {selinux: enforcing}}\n" + SHORT_LIMITS)
    assert [mode for _, mode in host.measured_states[:6]] == [None, None, "enforcing", "enforcing", None, None]


def test_run_skips_an_unsupported_host_configuration_once(host: SimulatedHost):
    host.unsupported_mode = "enforcing"
    report = host.run_matrix(ALL_MODES + SHORT_LIMITS)
    assert [(skip.variant, skip.reason) for skip in report.run_summary.skipped] == [
        ("selinux=enforcing", "it has no enforcing")
    ]
    assert set(get_effects(report)) == {"selinux=permissive", TWIN}


@pytest.mark.parametrize("boot", [1, 9])
def test_run_stops_rebooting_and_has_no_results_when_a_proof_fails(host: SimulatedHost, boot):
    host.failing_boot = boot
    report = host.run_matrix(ALL_MODES + SHORT_LIMITS)
    assert host.boot == boot
    assert report.has_failed and not report.results


def test_resumed_run_continues_in_a_new_boot_and_repeats_no_completed_group_run(host: SimulatedHost):
    host.interrupted_boot = 5
    assert not host.run_matrix(ALL_MODES + SHORT_LIMITS).run_summary.finished
    assert host.boot == 5
    host.measured_states.clear()
    report = host.run_matrix(ALL_MODES + SHORT_LIMITS)
    assert (host.measured_states[0], len(host.measured_states), host.boot) == ((6, "disabled"), 10, 13)
    assert {effect.replicate_count for effect in get_effects(report).values()} == {4}
    host.run_matrix(ALL_MODES + SHORT_LIMITS)
    assert host.boot == 13
    extended_report = host.run_matrix(ALL_MODES + SHORT_LIMITS.replace("laps: 4", "laps: 6"))
    assert {effect.replicate_count for effect in get_effects(extended_report).values()} == {6}


def test_run_that_reaches_its_precision_stops_after_a_whole_pair_of_repetitions(host: SimulatedHost):
    host.run_matrix(ALL_MODES + "time_limit: 0.000001s\nprecision: 50%\nlaps: 10")
    assert host.boot == 12


def test_run_on_two_machines_measures_every_repetition_on_each(host: SimulatedHost):
    report = host.run_matrix(ALL_MODES + SHORT_LIMITS, ["db1", "db2"])
    assert {effect.replicate_count for effect in get_effects(report).values()} == {8}
