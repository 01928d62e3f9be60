"""The report of an emulated run has a warning in every format, and only `undecided` verdicts."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from labkit.reports.comparison import compare_runs
from labkit.reports.comparison_formats import COMPARISON_FORMATS
from labkit.reports.registry import REPORT_FORMATS, render_report
from labkit.reports.report import Report
from labkit.results.records import EmulatedRecord
from tests.support.synthetic import build_synthetic_report, write_synthetic_run

MATRIX = """\
variants:
  baseline: {}
  tls: {tls: required, budget: 1%}
  encrypted: {encryption: full, budget: 5%}
  both: {tls: required, encryption: full}
workloads: {name: statements, driver: [pymysql, mysqlclient], threads: 1}
"""
CHANGES = {"tls": -20, "both": -50}
EMULATION_WARNING = "test of function"


def mark_host_emulated(record):
    if record["kind"] == "provisioned":
        record["host"]["emulated"] = True


def collect_verdicts(report):
    document = json.loads(render_report(report, "json"))
    entries = [*document["results"], *document["twin"]["results"], *document["interactions"], *document["rivalries"]]
    assert document["interactions"] and document["rivalries"] and document["budgets"]
    return {entry["verdict"] for entry in entries} | {check["status"] for check in document["budgets"]}


@pytest.fixture(scope="module")
def native_report(tmp_path_factory):
    return build_synthetic_report(tmp_path_factory.mktemp("native"), MATRIX, CHANGES)


@pytest.fixture(scope="module")
def emulated_report(tmp_path_factory):
    return build_synthetic_report(tmp_path_factory.mktemp("emulated"), MATRIX, CHANGES, edit=mark_host_emulated)


def test_same_samples_give_verdicts_on_real_hardware_but_not_under_emulation(
    native_report: Report, emulated_report: Report
):
    assert collect_verdicts(native_report) >= {"slower", "same", "interact", "exceeded", "within"}
    assert native_report.has_failed
    assert collect_verdicts(emulated_report) == {"undecided"} and not emulated_report.has_failed


@pytest.mark.parametrize("format_name", REPORT_FORMATS)
def test_every_format_of_an_emulated_run_has_the_warning_and_no_cost_sentence(
    native_report, emulated_report, format_name
):
    native_text, emulated_text = (
        " ".join(render_report(report, format_name).split()) for report in (native_report, emulated_report)
    )
    assert EMULATION_WARNING in emulated_text and EMULATION_WARNING not in native_text
    assert "% of throughput" not in emulated_text


def test_junit_report_of_an_emulated_run_skips_the_costs_but_not_the_proofs(emulated_report):
    cases = list(ElementTree.fromstring(render_report(emulated_report, "junit").encode()).iter("testcase"))
    assert {case.find("skipped") is not None for case in cases if "cost" in case.get("name")} == {True}
    assert {case.find("skipped") is not None for case in cases if "proof" in case.get("name")} == {False}


def test_verdicts_are_undecided_when_only_the_header_or_one_of_several_hosts_is_emulated(tmp_path):
    guest_run, mixed_run = (write_synthetic_run(tmp_path / name, MATRIX, CHANGES) for name in ("guest", "mixed"))
    guest_run._write_header(replace(guest_run.read_header(), guest={"image": "debian13", "emulated": True}))
    mixed_run.append_record(EmulatedRecord("mariadb", "db2"))
    assert (
        collect_verdicts(Report.from_run_directory(guest_run))
        == collect_verdicts(Report.from_run_directory(mixed_run))
        == {"undecided"}
    )


@pytest.mark.parametrize("ordinal", ["first", "second"])
def test_compare_runs_leaves_every_delta_undecided_when_one_run_is_emulated(native_report, emulated_report, ordinal):
    comparison = compare_runs(
        *((emulated_report, native_report) if ordinal == "first" else (native_report, emulated_report))
    )
    assert {delta.verdict for delta in compare_runs(native_report, native_report).deltas} == {"same"}
    assert {delta.verdict for delta in comparison.deltas} == {"undecided"}
    assert all(f"The {ordinal} run was emulated" in renderer(comparison) for renderer in COMPARISON_FORMATS.values())
