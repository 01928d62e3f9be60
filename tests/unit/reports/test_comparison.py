"""`labkit compare`, on synthetic runs."""

import json

import pytest

from labkit.reports.comparison import EnvironmentDifference, RunComparison, compare_runs
from labkit.reports.comparison_formats import COMPARISON_FORMATS
from tests.support.synthetic import build_synthetic_report, list_samples, write_synthetic_run

MATRIX = """\
servers: [mysql:8.0]
variants: {baseline: , tls: {tls: required}, encrypted: {encryption: full}}
workloads: {name: oltp_read_write, threads: [1], rows: 1000}
"""


@pytest.fixture
def comparison_factory(tmp_path):
    """A function that compares a run in which both variants cost 10% with a run of `matrix` and `changes`."""

    def build_comparison(matrix, changes=None, first_matrix=MATRIX, **options) -> RunComparison:
        return compare_runs(
            build_synthetic_report(tmp_path / "first", first_matrix, {"tls": -10, "encrypted": -10}),
            build_synthetic_report(tmp_path / "second", matrix, changes, seed=2, **options),
        )

    return build_comparison


@pytest.mark.parametrize(
    ("change_pct", "noise", "expected_verdict"),
    [(-19, 0.2, "costlier"), (-1, 0.2, "cheaper"), (-10, 0.2, "same"), (-12, 8, "undecided")],
)
def test_compare_runs_gives_the_verdict_and_interval_of_a_changed_cost(
    comparison_factory, change_pct, noise, expected_verdict
):
    comparison = comparison_factory(MATRIX, {"tls": change_pct, "encrypted": -10}, noise=noise)
    delta = comparison.deltas[0]
    assert (delta.first.variant, delta.verdict) == ("tls", expected_verdict)
    assert delta.effect.low_pct < (100 + change_pct) / 0.9 - 100 < delta.effect.high_pct
    assert delta.effect.standard_error > max(delta.first.effect.standard_error, delta.second.effect.standard_error)
    assert comparison.differences == []
    assert all(expected_verdict in render(comparison) for render in COMPARISON_FORMATS.values())


def test_compare_runs_finds_the_same_costs_on_a_slower_host(comparison_factory):
    def slow_down_host(record):
        record.get("host", {}).update(cpu="Old CPU")
        for samples in list_samples(record):
            samples["seconds"] = [2 * seconds for seconds in samples["seconds"]]

    comparison = comparison_factory(MATRIX, {"tls": -10, "encrypted": -10}, edit=slow_down_host)
    assert [delta.verdict for delta in comparison.deltas] == ["same", "same"]
    assert comparison.differences == [EnvironmentDifference("host", "cpu", "Made-up CPU", "Old CPU")]


def test_compare_runs_pairs_results_despite_a_new_version_variant_name_and_row_count(comparison_factory):
    matrix = MATRIX.replace("8.0", "8.4").replace("encrypted", "at-rest").replace("required", "mutual")
    comparison = comparison_factory(matrix.replace("[1], rows: 1000", "[2, 1], rows: 2000"))
    assert [
        (delta.first.variant, delta.second.variant, delta.second.server, delta.second.cell.threads)
        for delta in comparison.deltas
    ] == [
        ("tls", "tls", "mysql:8.4", 1),
        ("encrypted", "at-rest", "mysql:8.4", 1),
    ]
    assert {result.cell.threads for result in comparison.only_in_second} == {2}
    assert EnvironmentDifference("variants", "tls", "tls: required", "tls: mutual") in comparison.differences
    text = COMPARISON_FORMATS["table"](comparison)
    assert all(expected in text for expected in ("mysql:8.0, then mysql:8.4", "rows 2000", "Only in the second run"))


def test_compare_runs_lists_a_changed_cipher_as_a_difference(tmp_path):
    def build_report_with_cipher(cipher):
        def edit(record):
            if record.get("variant") == "tls":
                record["proofs"]["tls"]["details"] = {"sessions": {"sysbench": [cipher]}}

        return build_synthetic_report(tmp_path / cipher, MATRIX, edit=edit)

    (difference,) = compare_runs(build_report_with_cipher("AES256"), build_report_with_cipher("AES128")).differences
    assert (difference.first_value, difference.second_value) == ("AES256", "AES128")


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [("oltp_read_write", "oltp_insert"), ("rows: 1000", "rate: 500"), ("mysql:8.0", "mysql:8.4, mysql:9")],
)
def test_compare_runs_pairs_nothing_when_workloads_differ_or_servers_are_ambiguous(
    comparison_factory, old_text, new_text
):
    comparison = comparison_factory(MATRIX.replace(old_text, new_text))
    assert (comparison.deltas, len(comparison.only_in_first)) == ([], 2)
    assert "no cost in common" in COMPARISON_FORMATS["markdown"](comparison)


def test_compare_runs_does_not_pair_cells_with_different_statements(comparison_factory):
    matrix = MATRIX.replace("oltp_read_write, threads: [1], rows: 1000", "statements, statement: insert")
    assert comparison_factory(matrix.replace("insert", "select_10"), first_matrix=matrix).deltas == []


def test_compare_command_prints_the_deltas_and_exits_2_for_a_missing_directory(labkit):
    first = write_synthetic_run(labkit.directory / "a", MATRIX).path
    second = write_synthetic_run(labkit.directory / "b", MATRIX, {"tls": -10}, seed=2).path
    result = labkit("compare", first, second, "--format", "json")
    assert [delta["verdict"] for delta in json.loads(result.stdout)["shifts"]] == ["costlier", "same"]
    assert labkit("compare", first, "absent").returncode == 2
