"""The tables of a report, independent of the output format."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from labkit.analysis.budgets import BudgetCheck
from labkit.analysis.comparisons import MetricResult
from labkit.analysis.metrics import METRICS, Metric, get_primary_metric
from labkit.reports.costs import (
    compute_added_milliseconds,
    format_change,
    format_interval,
    format_number,
    is_login_cell,
)
from labkit.reports.report import Report
from labkit.results.labels import format_workload_label
from labkit.results.model import TWIN, Cell

_LEFT_ALIGNED_HEADINGS = ("variant", "proof", "verdict", "budget", "metric")

_ResultsByVariant = dict[str, dict[str, MetricResult]]  # variant name -> metric name -> result


@dataclass(frozen=True)
class ReportTable:
    """Headings and rows of formatted, unescaped text."""

    headings: Sequence[str]
    rows: list[list[str]]

    @property
    def alignment(self) -> list[str]:
        return ["left" if heading in _LEFT_ALIGNED_HEADINGS else "right" for heading in self.headings]


@dataclass(frozen=True)
class VariantRow:
    """One variant in one cell. `values` and `results` are keyed by metric name; the baseline has no `results`."""

    variant: str
    proof_status: str
    verdict: str
    values: dict[str, float]
    results: dict[str, MetricResult]
    budget_check: BudgetCheck | None

    @property
    def primary_result(self) -> MetricResult | None:
        return next((result for result in self.results.values() if result.is_primary), None)

    def format_value(self, metric_name: str) -> str:
        """Return the value of the metric `metric_name`, or an empty string if it has none."""
        return format_number(self.values[metric_name]) if metric_name in self.values else ""


@dataclass(frozen=True)
class CellSection:
    """The part of a report for one cell of one server. The first of `rows` is the baseline, and the last the twin."""

    server: str
    cell: Cell
    title: str
    rows: list[VariantRow]
    has_budgets: bool

    @property
    def baseline_row(self) -> VariantRow:
        return self.rows[0]

    @property
    def twin_row(self) -> VariantRow:
        return self.rows[-1]

    @property
    def rows_without_twin(self) -> list[VariantRow]:
        return self.rows[:-1]

    @property
    def workload_index(self) -> int:
        return self.cell.workload_index

    @property
    def secondary_metrics(self) -> list[Metric]:
        """Every metric, except the primary one, on which a variant other than the twin has a result."""
        measured = {result.metric for row in self.rows_without_twin for result in row.results.values()}
        return [metric for metric in METRICS if metric in measured and metric != get_primary_metric(self.cell)]

    def get_unit(self, metric: Metric) -> str:
        return metric.unit or self.cell.unit

    def build_summary_table(self) -> ReportTable:
        """Return the main table: each variant's proof status, throughput, change, verdict and budget status."""
        headings = ["variant", "proof", "throughput", "change", "95% interval", *self._detail_columns, "verdict"]
        headings += ["budget"] * self.has_budgets
        return ReportTable(headings, [self._format_summary_row(row)[: len(headings)] for row in self.rows])

    def build_secondary_metrics_table(self) -> ReportTable:
        """Return a table with a row for each variant and each of `secondary_metrics`."""
        metrics = self.secondary_metrics
        rows = [
            [
                row.variant,
                f"{format_metric_label(metric)}, {result.unit}",
                *(format_number(result.comparison.baseline), format_number(result.comparison.value)),
                *(format_change(result.effect), format_interval(result.effect)),
            ]
            for row in self.rows_without_twin
            for metric in metrics
            if (result := row.results.get(metric.name))
        ]
        return ReportTable(("variant", "metric", "baseline", "value", "change", "95% interval"), rows)

    @property
    def _detail_columns(self) -> dict[str, str]:
        """The summary table's extra columns, as heading -> metric name. A serverless workload has only a mean."""
        if any("latency_mean" in row.values for row in self.rows):
            return {"mean µs": "latency_mean"}
        return {"p95 ms": "latency_p95", "server µs/tx": "server_cpu"}

    def _format_summary_row(self, row: VariantRow) -> list[str]:
        result, check = row.primary_result, row.budget_check
        return [
            row.variant,
            row.proof_status,
            self._format_throughput(row),
            *((format_change(result.effect), format_interval(result.effect)) if result else ("", "")),
            *map(row.format_value, self._detail_columns.values()),
            self._format_verdict(row),
            f"{check.budget_pct:g}%: {check.status}" if check else "",
        ]

    def _format_verdict(self, row: VariantRow) -> str:
        """Return the verdict of `row`, with the time added to each login if that is what differs."""
        result = row.primary_result
        if not (result and result.differs_from_baseline and is_login_cell(self.cell)):
            return row.verdict
        added_ms = compute_added_milliseconds(result)[0]
        return f"{row.verdict}, {'+' * (added_ms > 0)}{format_number(added_ms)} ms a login"

    def _format_throughput(self, row: VariantRow) -> str:
        """Return the throughput of `row`. At a fixed rate, append the median latency, which the change refers to."""
        median = f", median {row.format_value('latency_p50')} ms" if self.cell.rate else ""
        return f"{row.format_value('throughput')} {self.cell.unit}{median}" if "throughput" in row.values else ""


def format_metric_label(metric: Metric) -> str:
    return metric.name.replace("_", " ").replace("cpu", "CPU")


def build_sections(report: Report) -> list[CellSection]:
    """Return a section for each cell of each server that was started, even if the cell has no result."""
    results_by_cell: dict[tuple[str, Cell], _ResultsByVariant] = defaultdict(lambda: defaultdict(dict))
    for result in (*report.results, *report.twin_results):
        results_by_cell[result.server, result.cell][result.variant][result.metric.name] = result
    run_summary = report.run_summary
    return [
        _build_section(report, server, cell, results_by_cell[server, cell])
        for server in run_summary.header.servers
        for cell in run_summary.header.cells
        if server in run_summary.started_servers
    ]


def _build_section(report: Report, server: str, cell: Cell, results_by_variant: _ResultsByVariant) -> CellSection:
    run_summary = report.run_summary
    baseline, *variants = run_summary.header.variants
    skipped_names = {skip.variant for skip in run_summary.skipped if skip.server == server}
    unaffected_names = {variant.name for variant in variants if not cell.can_measure(variant, baseline)}
    budget_checks = {
        check.result.variant: check
        for check in report.budget_checks
        if (check.result.server, check.result.cell.id) == (server, cell.id)
    }
    baseline_values = _get_baseline_values(results_by_variant)
    rows = []
    for name in (baseline.name, *(variant.name for variant in variants), TWIN):
        results = results_by_variant.get(name, {})
        if name == baseline.name:
            values = baseline_values
            verdict = "" if values else "no number"
        else:
            values = {metric: _rescale_value(result, baseline_values.get(metric)) for metric, result in results.items()}
            if primary_result := results.get(get_primary_metric(cell).name):
                verdict = primary_result.verdict
            else:
                verdict = "not priced here" if name in unaffected_names else "no number"
        proof_status = "skipped" if name in skipped_names else run_summary.get_proof_status(server, name)
        rows.append(VariantRow(name, proof_status, verdict, values, results, budget_checks.get(name)))
    suffix = " (change in median latency)" if cell.rate else ""
    server_names = dict.fromkeys(variant.server or server for variant in run_summary.header.variants)
    versions = " vs ".join(f"{name} ({run_summary.versions.get(name, 'not started')})" for name in server_names)
    title = f"{versions}: {format_workload_label(run_summary.header.cells, cell)}{suffix}"
    return CellSection(server, cell, title, rows, bool(report.budget_checks))


def _get_baseline_values(results_by_variant: _ResultsByVariant) -> dict[str, float]:
    """Return the baseline's value of each metric, taken from the comparison with the most replicates.

    A variant is no longer measured once its interval converges, so that comparison has the most baseline samples.
    """
    results = max(
        results_by_variant.values(),
        key=lambda results: max(result.effect.replicate_count for result in results.values()),
        default={},
    )
    return {metric_name: result.comparison.baseline for metric_name, result in results.items()}


def _rescale_value(result: MetricResult, baseline_value: float | None) -> float:
    """Return `baseline_value` times the ratio of `result`, or its measured value if `baseline_value` is None.

    A variant that converged early was measured over fewer blocks than the baseline, so its measured value would be
    inconsistent with its reported change if the host's speed drifted.
    """
    comparison = result.comparison
    return comparison.value * (baseline_value or comparison.baseline) / comparison.baseline
