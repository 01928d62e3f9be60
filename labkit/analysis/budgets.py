"""Checks each variant's cost against its budget."""

from dataclasses import dataclass
from typing import Literal

from labkit.analysis.comparisons import MetricResult
from labkit.analysis.run_summary import RunSummary
from labkit.analysis.statistics import apply_holm_correction

BudgetStatus = Literal["within", "exceeded", "undecided"]


@dataclass(frozen=True)
class BudgetCheck:
    """One variant's result on the primary metric of one cell, compared with the variant's budget."""

    result: MetricResult
    budget_pct: float
    is_significant: bool  # after the Holm correction over all of the run's budget checks
    is_emulated: bool

    @property
    def limit_pct(self) -> float:
        """The budget as a signed change in the metric: negative for throughput, positive for latency."""
        return self.result.cost_sign * self.budget_pct

    @property
    def is_budget_in_interval(self) -> bool:
        low_pct, high_pct = self.result.cost_interval
        return low_pct <= self.budget_pct < high_pct

    @property
    def status(self) -> BudgetStatus:
        """`within` or `exceeded` if the whole interval is on that side of the budget, else `undecided`.

        `exceeded` also requires `is_significant`: among many variants with no cost, some interval would lie beyond a
        small budget by chance. An emulated run is always `undecided`.
        """
        if self.is_emulated:
            return "undecided"
        if self.result.cost_interval[1] <= self.budget_pct:
            return "within"
        return "exceeded" if self.is_significant and not self.is_budget_in_interval else "undecided"


def check_budgets(run_summary: RunSummary, results: list[MetricResult]) -> list[BudgetCheck]:
    """Return a check for each primary-metric result in `results` whose variant has a budget."""
    budgets = {variant.name: variant.budget for variant in run_summary.header.variants[1:] if variant.budget}
    budgeted_results = [result for result in results if result.is_primary and result.variant in budgets]
    significance = apply_holm_correction([result.effect for result in budgeted_results])
    return [
        BudgetCheck(result, budgets[result.variant], is_significant, run_summary.emulated)
        for result, is_significant in zip(budgeted_results, significance, strict=True)
    ]
