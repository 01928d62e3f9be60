"""Verdicts, interactions and budgets, on synthetic runs whose true costs are known."""

import itertools
import json
from xml.etree import ElementTree

import pytest

from labkit.analysis.comparisons import MetricResult
from labkit.matrix.controls import get_known_controls
from labkit.reports import messages
from labkit.reports.registry import render_report
from labkit.reports.report import Report
from tests.support.synthetic import build_synthetic_report, list_samples

TWO_VARIANTS = "variants: {baseline: , tls: {tls: required}}\n"
FIXED_RATE = "workloads: {name: oltp_read_write, rate: 500}\n"
FOUR_VARIANTS = """\
variants:
  baseline:
  tls: {tls: required}
  encrypted: {encryption: full}
  both: {tls: required, encryption: full}
"""
IDENTICAL_VARIANTS = "variants:\n" + "".join(f"  v{number}:\n" for number in range(17))
IDENTICAL_VARIANTS += "workloads: {name: oltp_insert, threads: [1, 2, 3, 4, 5, 6, 7, 8]}\n"


def list_primary_results(report: Report) -> list[MetricResult]:
    return [result for result in report.results if result.is_primary]


@pytest.mark.parametrize(
    ("matrix_suffix", "change_pct", "noise", "expected_verdict"),
    [
        ("", -10, 0.2, "slower"),
        ("", +10, 0.2, "faster"),
        ("", 0, 0.2, "same"),
        ("", -1, 0.1, "same"),
        ("same_within: 0.5%", -1, 0.1, "slower"),
        ("", -1, 8, "undecided"),
        (FIXED_RATE, -10, 0.2, "slower"),
        (FIXED_RATE, +10, 0.2, "faster"),
    ],
)
def test_verdict_and_interval_match_the_true_change(tmp_path, matrix_suffix, change_pct, noise, expected_verdict):
    report = build_synthetic_report(tmp_path, TWO_VARIANTS + matrix_suffix, {"tls": change_pct}, noise=noise)
    (result,) = list_primary_results(report)
    assert result.verdict == expected_verdict
    expected_change_pct = 100 / (1 + change_pct / 100) - 100 if matrix_suffix == FIXED_RATE else change_pct
    assert result.metric.name == ("latency_p50" if matrix_suffix == FIXED_RATE else "throughput")
    assert result.effect.low_pct < expected_change_pct < result.effect.high_pct


def test_holm_correction_leaves_many_identical_variants_undecided_and_exceeds_no_budget(tmp_path):
    report = build_synthetic_report(tmp_path, IDENTICAL_VARIANTS + "budget: 0.01%", noise=8, blocks=20)
    assert any(result.effect.high_pct < -0.01 for result in list_primary_results(report))
    assert {result.verdict for result in list_primary_results(report)} == {"undecided"}
    assert not report.has_failed
    assert "allow for all 128 comparisons" in " ".join(messages.list_findings(report))
    assert "may be chance" in " ".join(messages.list_budget_messages(report))


def test_effect_of_a_variant_that_stopped_early_uses_only_its_own_blocks(tmp_path):
    block_numbers = itertools.count(1)

    def edit(record):
        if "cells" in record and next(block_numbers) > 4:
            del record["cells"][0]["visits"]["tls"]
            for samples in list_samples(record):
                samples["seconds"] = [3 * seconds for seconds in samples["seconds"]]
                samples["latency"] = {int(bucket) + 110: count for bucket, count in samples["latency"].items()}

    report = build_synthetic_report(tmp_path, TWO_VARIANTS, {"tls": -20}, edit=edit)
    results = {result.metric.name: result for result in report.results}
    assert results["throughput"].effect.replicate_count == 4
    assert results["throughput"].effect.change_pct == pytest.approx(-20, abs=0.5)
    assert results["latency_p95"].effect.change_pct == pytest.approx(25, abs=0.7)


def test_report_of_a_single_block_has_no_results_and_fails(tmp_path):
    report = build_synthetic_report(tmp_path, TWO_VARIANTS, blocks=1)
    assert (report.results, report.has_failed) == ([], True)


@pytest.mark.parametrize("status", ["fail", "unknown"])
@pytest.mark.parametrize("phase", ["before", "after"])
@pytest.mark.parametrize(("variant", "expected_variants"), [("tls", {"encrypted", "both"}), ("baseline", set())])
def test_report_omits_the_results_that_depend_on_an_unproven_variant(
    tmp_path, status, phase, variant, expected_variants
):
    def set_proof_status(record):
        if (record.get("variant"), record.get("phase")) == (variant, phase):
            record["proofs"]["tls"]["status"] = status

    report = build_synthetic_report(tmp_path, FOUR_VARIANTS, edit=set_proof_status)
    assert {result.variant for result in report.results} == expected_variants
    assert (report.has_failed, report.interactions) == (True, [])
    assert f"{variant}: the proof of tls" in messages.list_problems(report)[0]


@pytest.mark.parametrize(
    ("combined_change_pct", "noise", "expected_verdict", "expected_text"),
    [
        (-28, 0.1, "compound", "simply compound"),
        (-40, 0.1, "interact", "interact"),
        (-20, 0.1, "interact", "interact"),
        (-28, 8, "undecided", "show no clear interaction"),
    ],
)
def test_interaction_verdict_and_interval_match_the_true_combined_change(
    tmp_path, combined_change_pct, noise, expected_verdict, expected_text
):
    report = build_synthetic_report(
        tmp_path, FOUR_VARIANTS, {"tls": -10, "encrypted": -20, "both": combined_change_pct}, noise=noise
    )
    (interaction,) = report.interactions
    assert interaction.verdict == expected_verdict
    assert interaction.effect.low_pct < (100 + combined_change_pct) / 0.72 - 100 < interaction.effect.high_pct
    assert f"The costs of tls and encrypted {expected_text} on" in " ".join(messages.list_findings(report))


@pytest.mark.parametrize("memory_gib", [5, 7])
def test_interaction_interval_covers_the_true_value_when_variants_run_in_different_groups(tmp_path, memory_gib):
    def slow_down_the_last_group(record):
        if list_samples(record, "both"):
            for samples in list_samples(record):
                samples["seconds"] = [2 * seconds for seconds in samples["seconds"]]

    matrix = FOUR_VARIANTS + "settings: {innodb_buffer_pool_size: 1G}"
    changes = {"tls": -10, "encrypted": -20, "both": -40}
    options = {"memory": memory_gib << 30, "noise": 1, "blocks": 4, "edit": slow_down_the_last_group}
    reports = [
        build_synthetic_report(tmp_path / str(seed), matrix, changes, seed=seed, **options) for seed in range(60)
    ]
    expected_block_count = 12 if memory_gib == 5 else 8
    assert {sample_table.block_count for sample_table in reports[0].run_summary.sample_tables.values()} == {
        expected_block_count
    }
    effects = [report.interactions[0].effect for report in reports]
    assert sum(effect.low_pct < 60 / 0.72 - 100 < effect.high_pct < 0 for effect in effects) >= 57


@pytest.mark.parametrize(
    "variant_yaml", ["{tls: mutual, encryption: full}", "{tls: required, encryption: full, settings: {sync_binlog: 0}}"]
)
def test_report_has_no_interaction_unless_a_variant_combines_exactly_two_others(tmp_path, variant_yaml):
    report = build_synthetic_report(tmp_path, FOUR_VARIANTS.replace("{tls: required, encryption: full}", variant_yaml))
    assert not report.interactions
    assert "The costs of" not in " ".join(messages.list_findings(report))


@pytest.mark.parametrize(
    ("matrix_suffix", "change_pct", "noise", "expected_status"),
    [
        ("", -10, 0.2, "exceeded"),
        ("", -4, 0.2, "within"),
        ("", +10, 0.2, "within"),
        ("", -5, 0.2, "undecided"),
        ("", -7, 8, "undecided"),
        (FIXED_RATE, -10, 0.2, "exceeded"),
        (FIXED_RATE, +10, 0.2, "within"),
    ],
)
def test_budget_status_matches_the_true_cost_in_every_format(
    tmp_path, matrix_suffix, change_pct, noise, expected_status
):
    report = build_synthetic_report(
        tmp_path, f"{TWO_VARIANTS}{matrix_suffix}budget: 5%", {"tls": change_pct}, noise=noise
    )
    document = json.loads(render_report(report, "json"))
    assert [(check["variant"], check["budget_pct"], check["status"]) for check in document["budgets"]] == [
        ("tls", 5, expected_status)
    ]
    assert report.has_failed == document["failed"] == (expected_status == "exceeded")
    for format_name in ("table", "markdown", "html"):
        assert f"5%: {expected_status}" in render_report(report, format_name)
    (sentence,) = messages.list_budget_messages(report)
    expected_texts = {"exceeded": "tls is over its budget", "within": "is within", "undecided": "straddles"}
    assert expected_texts[expected_status] in sentence
    suites = ElementTree.fromstring(render_report(report, "junit"))
    counts = [int(suites.get(name)) for name in ("failures", "skipped", "errors")]
    assert counts == [expected_status == "exceeded", expected_status == "undecided", 0]


def test_budget_of_a_variant_overrides_the_default_and_no_budget_means_no_check(tmp_path):
    changes = {"tls": -10, "encrypted": -10, "both": -19}
    matrix = FOUR_VARIANTS.replace("{tls: required}", "{tls: required, budget: 15%}")
    own_budget_report = build_synthetic_report(tmp_path / "own", matrix, changes)
    assert [(check.result.variant, check.status) for check in own_budget_report.budget_checks] == [("tls", "within")]
    default_budget_report = build_synthetic_report(tmp_path / "shared", matrix + "budget: 5%", changes)
    assert [check.status for check in default_budget_report.budget_checks] == ["within", "exceeded", "exceeded"]


def test_control_that_affects_no_workload_has_no_result_and_an_unchecked_budget(tmp_path, monkeypatch):
    monkeypatch.setitem(
        get_known_controls(), "tls", get_known_controls()["tls"].model_copy(update={"priced_by": ["connect"]})
    )
    report = build_synthetic_report(tmp_path, TWO_VARIANTS + "budget: 5%")
    text = " ".join(render_report(report, "table").split())
    assert (report.results, report.budget_checks) == ([], [])
    for expected_text in ("not priced here", "The cost of tls is not measured", "no check of the budget of tls"):
        assert expected_text in text
    assert ElementTree.fromstring(render_report(report, "junit")).get("skipped") == "1"
