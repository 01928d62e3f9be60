"""Compares the proven variants of a run with the baseline, and assigns each comparison its verdict."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from labkit.analysis.metrics import METRICS, THROUGHPUT, Metric, get_primary_metric
from labkit.analysis.run_summary import RunSummary
from labkit.analysis.samples import MetricComparison
from labkit.analysis.statistics import Effect, apply_holm_correction
from labkit.results.model import TWIN, Cell

ResultVerdict = Literal["slower", "faster", "same", "undecided"]
InteractionVerdict = Literal["compound", "interact", "undecided"]


@dataclass(frozen=True)
class MetricResult:
    """The comparison of one variant with the baseline, on one metric in one cell of one server."""

    server: str
    variant: str
    cell: Cell
    metric: Metric
    comparison: MetricComparison
    verdict: ResultVerdict = "undecided"

    @property
    def effect(self) -> Effect:
        return self.comparison.effect

    @property
    def unit(self) -> str:
        return self.metric.unit or self.cell.unit

    @property
    def is_primary(self) -> bool:
        """Whether `metric` is the primary metric of `cell`."""
        return self.metric == get_primary_metric(self.cell)

    @property
    def differs_from_baseline(self) -> bool:
        return self.verdict in ("slower", "faster")

    @property
    def cost_sign(self) -> int:
        """-1 for throughput, where a decrease is a cost; 1 for every other metric."""
        return -1 if self.metric == THROUGHPUT else 1

    @property
    def cost_pct(self) -> float:
        """The change in the metric, signed so that a positive value is a cost."""
        return self.cost_sign * self.effect.change_pct

    @property
    def cost_interval(self) -> list[float]:
        """The lower and upper bound of the 95% confidence interval of `cost_pct`."""
        return sorted(self.cost_sign * bound for bound in (self.effect.low_pct, self.effect.high_pct))


@dataclass(frozen=True)
class Interaction:
    """The ratio of a variant that combines the two variants `parts`, relative to the product of their ratios."""

    server: str
    cell: Cell
    variant: str
    parts: tuple[str, str]
    effect: Effect
    verdict: InteractionVerdict = "undecided"


@dataclass(frozen=True)
class CellComparison:
    """The comparison of one variant in two cells that differ in one parameter, such as the driver."""

    reference_cell: Cell
    result: MetricResult  # of the other cell, with `reference_cell` as its baseline

    @property
    def parameter_name(self) -> str:
        return str(self.result.cell.compared_parameter)

    @property
    def parameter_value(self) -> object:
        """The value of the compared parameter in the cell of `result`."""
        return self.result.cell.params[self.parameter_name]


def compare_variants(run_summary: RunSummary) -> list[MetricResult]:
    """Return a result for every server, proven variant, cell and metric that has samples, including the twin's.

    The primary metrics form one family for the Holm correction, and each secondary metric another. The twin's results
    form separate families.
    """
    results = [
        MetricResult(server, variant, cell, metric, comparison)
        for server, sample_table in run_summary.sample_tables.items()
        for variant in _list_proven_variants(run_summary, server)
        for cell in run_summary.header.cells
        for metric in METRICS
        if (comparison := sample_table.compare_with_baseline(cell, variant, metric))
    ]
    indexes_by_family: dict[tuple[bool, str], list[int]] = defaultdict(list)
    for index, result in enumerate(results):
        indexes_by_family[result.variant == TWIN, "primary" if result.is_primary else result.metric.name].append(index)
    for indexes in indexes_by_family.values():
        family = assign_verdicts([results[index] for index in indexes], run_summary)
        for index, result in zip(indexes, family, strict=True):
            results[index] = result
    return results


def compute_cell_comparisons(run_summary: RunSummary) -> list[CellComparison]:
    """Compare each cell that has a compared parameter with the first cell that differs from it only in that parameter.

    There is one comparison for the baseline and for each proven variant, except the twin.
    """
    cells = run_summary.header.cells
    reference_cells = {
        cell: next(other for other in cells if cell.is_compared_with(other))
        for cell in cells
        if cell.compared_parameter
    }
    family = [
        MetricResult(server, variant, cell, get_primary_metric(cell), comparison)
        for server, sample_table in run_summary.sample_tables.items()
        if (proven_variants := _list_proven_variants(run_summary, server))
        for variant in (run_summary.baseline, *proven_variants)
        for cell, reference_cell in reference_cells.items()
        if variant != TWIN and cell != reference_cell
        if (comparison := sample_table.compare_cells(reference_cell, cell, variant))
    ]
    return [CellComparison(reference_cells[result.cell], result) for result in assign_verdicts(family, run_summary)]


def compute_interactions(run_summary: RunSummary) -> list[Interaction]:
    """Return an interaction for each proven variant that combines exactly two others, in each server and cell.

    Those with the verdict `interact` come first. Every verdict is `undecided` if the run was emulated.
    """
    parts_by_variant = _find_combined_variants(run_summary)
    interactions = []
    for server, sample_table in run_summary.sample_tables.items():
        proven_variants = set(_list_proven_variants(run_summary, server))
        interactions += [
            Interaction(server, cell, variant, parts, effect)
            for variant, parts in parts_by_variant.items()
            if proven_variants >= {variant, *parts}
            for cell in run_summary.header.cells
            if (effect := sample_table.estimate_interaction(cell, *parts, variant))
        ]
    if run_summary.emulated:
        return interactions
    margin_pct = run_summary.header.same_within
    significance = apply_holm_correction([interaction.effect for interaction in interactions])
    interactions = [
        replace(interaction, verdict=_get_interaction_verdict(interaction.effect, is_significant, margin_pct))
        for interaction, is_significant in zip(interactions, significance, strict=True)
    ]
    return sorted(interactions, key=lambda interaction: interaction.verdict != "interact")


def assign_verdicts(family: list[MetricResult], run_summary: RunSummary) -> list[MetricResult]:
    """Return `family` with Holm-corrected verdicts.

    Every verdict is `undecided` if the run was emulated, since a cost under emulation does not predict the cost on
    real hardware.
    """
    if run_summary.emulated:
        return [replace(result, verdict="undecided") for result in family]
    significance = apply_holm_correction([result.effect for result in family])
    return [
        replace(result, verdict=_get_result_verdict(result, is_significant, run_summary.header.same_within))
        for result, is_significant in zip(family, significance, strict=True)
    ]


def _find_combined_variants(run_summary: RunSummary) -> dict[str, tuple[str, str]]:
    """Map each variant whose changes from the baseline are the disjoint union of two other variants' to those two."""
    baseline, *variants = run_summary.header.variants
    changes = {variant.name: variant.get_changes_from(baseline) for variant in variants}
    names_by_changes = {variant_changes: name for name, variant_changes in changes.items()}
    return {
        names_by_changes[changes[first] | changes[second]]: (first, second)
        for first, second in itertools.combinations([name for name in changes if changes[name]], 2)
        if not changes[first] & changes[second] and changes[first] | changes[second] in names_by_changes
    }


def _list_proven_variants(run_summary: RunSummary, server: str) -> list[str]:
    """Return the names of the variants on `server` whose proofs passed, including the twin but not the baseline.

    Return an empty list if the baseline is not proven, or if the twin was measured and failed a proof: the twin's
    samples are part of the reference that the variants are compared with.
    """
    was_twin_measured = any(
        run_summary.sample_tables[server].get_instance_samples(cell, TWIN) for cell in run_summary.header.cells
    )
    has_twin_failed = was_twin_measured and run_summary.get_proof_status(server, TWIN) == "fail"
    if run_summary.get_proof_status(server, run_summary.baseline) != "pass" or has_twin_failed:
        return []
    names = [*(variant.name for variant in run_summary.header.variants[1:]), TWIN]
    return [name for name in names if run_summary.get_proof_status(server, name) == "pass"]


def _get_result_verdict(result: MetricResult, is_significant: bool, margin_pct: float) -> ResultVerdict:
    if _is_within_margin(result.effect, margin_pct):
        return "same"
    if not is_significant:
        return "undecided"
    return "slower" if result.cost_pct > 0 else "faster"


def _get_interaction_verdict(effect: Effect, is_significant: bool, margin_pct: float) -> InteractionVerdict:
    if _is_within_margin(effect, margin_pct):
        return "compound"
    return "interact" if is_significant else "undecided"


def _is_within_margin(effect: Effect, margin_pct: float) -> bool:
    return -margin_pct <= effect.low_pct and effect.high_pct <= margin_pct
