"""The data of a report, computed once for all formats."""

from dataclasses import dataclass

from labkit.analysis.budgets import BudgetCheck, check_budgets
from labkit.analysis.comparisons import (
    CellComparison,
    Interaction,
    MetricResult,
    compare_variants,
    compute_cell_comparisons,
    compute_interactions,
)
from labkit.analysis.diagnostics import Diagnostic, diagnose_cells, diagnose_concurrent_runs
from labkit.analysis.run_summary import RunSummary
from labkit.reports.configurations import diagnose_configurations
from labkit.reports.host_agreement import diagnose_host_agreement
from labkit.results.model import TWIN
from labkit.results.run_directory import RunDirectory


@dataclass(frozen=True)
class Report:
    run_summary: RunSummary
    results: list[MetricResult]  # excluding the twin's
    twin_results: list[MetricResult]
    interactions: list[Interaction]
    cell_comparisons: list[CellComparison]
    diagnostics: list[Diagnostic]
    budget_checks: list[BudgetCheck]

    @classmethod
    def from_run_directory(cls, run_directory: RunDirectory) -> Report:
        run_summary = RunSummary(run_directory)
        results = compare_variants(run_summary)
        return cls(
            run_summary,
            [result for result in results if result.variant != TWIN],
            [result for result in results if result.variant == TWIN],
            compute_interactions(run_summary),
            compute_cell_comparisons(run_summary),
            _collect_diagnostics(run_summary, results),
            check_budgets(run_summary, results),
        )

    @property
    def has_results(self) -> bool:
        return bool(self.results or self.twin_results)

    @property
    def variants_with_unchecked_budget(self) -> list[str]:
        """The names of the variants that have a budget but no result to check against it."""
        checked_names = {check.result.variant for check in self.budget_checks}
        variants = self.run_summary.header.variants[1:]
        return [variant.name for variant in variants if variant.budget and variant.name not in checked_names]

    @property
    def has_failed(self) -> bool:
        """Whether a proof did not pass, a budget was exceeded, a failure was recorded or nothing was measured."""
        has_unproven_control = any(proof.status != "pass" for proof in self.run_summary.proofs)
        is_over_budget = any(check.status == "exceeded" for check in self.budget_checks)
        return has_unproven_control or is_over_budget or bool(self.run_summary.failures) or not self.has_results


def _collect_diagnostics(run_summary: RunSummary, results: list[MetricResult]) -> list[Diagnostic]:
    """Return all diagnostics of the run. An emulated run has none, since no remedy would make its results valid."""
    if run_summary.emulated:
        return []
    return [
        *diagnose_concurrent_runs(run_summary),
        *diagnose_configurations(run_summary),
        *diagnose_host_agreement(run_summary, results),
        *diagnose_cells(run_summary, results),
    ]
