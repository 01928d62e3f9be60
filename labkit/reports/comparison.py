"""Compares the costs in two runs, for `labkit compare`.

The runs' absolute speeds are not paired samples and cannot be compared. Each cost is relative to its own run's
baseline, so the costs can.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from labkit.analysis.comparisons import MetricResult, assign_verdicts
from labkit.analysis.run_summary import RunSummary
from labkit.analysis.samples import MetricComparison
from labkit.analysis.statistics import Effect, multiply_effects
from labkit.reports.environment import describe_environment
from labkit.reports.report import Report
from labkit.results.model import Cell, Variant
from labkit.results.run_directory import RunHeader

_DELTA_VERDICTS = {"slower": "costlier", "faster": "cheaper"}


@dataclass(frozen=True)
class CostDelta:
    """One cost in both runs. `effect` is the second run's ratio to its baseline, divided by the first run's."""

    first: MetricResult
    second: MetricResult
    effect: Effect
    verdict: str


@dataclass(frozen=True)
class EnvironmentDifference:
    """A fact whose value differs between the runs. None means that the run does not have that fact."""

    topic: str
    name: str
    first_value: str | None
    second_value: str | None


@dataclass(frozen=True)
class RunComparison:
    first: Report
    second: Report
    deltas: list[CostDelta]
    differences: list[EnvironmentDifference]
    only_in_first: list[MetricResult]
    only_in_second: list[MetricResult]


def compare_runs(first: Report, second: Report) -> RunComparison:
    """Pair the servers, cells and variants of two runs, and compare their results on the primary metric."""
    first_header, second_header = first.run_summary.header, second.run_summary.header
    server_pairs = _pair_servers(first_header, second_header)
    cell_pairs = _pair_cells(first_header, second_header)
    variant_pairs = _pair_variants(first_header, second_header)
    first_results, second_results = _index_primary_results(first), _index_primary_results(second)
    key_pairs = (
        ((first_server, first_cell.id, first_variant.name), (second_server, second_cell.id, second_variant.name))
        for first_server, second_server in server_pairs
        for first_cell, second_cell in cell_pairs
        for first_variant, second_variant in variant_pairs
    )
    result_pairs = [
        (first_results.pop(first_key), second_results.pop(second_key))
        for first_key, second_key in key_pairs
        if first_key in first_results and second_key in second_results
    ]
    # If either run was emulated, every verdict is undecided. Otherwise the second run's same_within applies.
    run_summary = first.run_summary if first.run_summary.emulated else second.run_summary
    quotients = assign_verdicts([_divide_results(*pair) for pair in result_pairs], run_summary)
    deltas = [
        CostDelta(*pair, quotient.effect, _DELTA_VERDICTS.get(quotient.verdict, quotient.verdict))
        for pair, quotient in zip(result_pairs, quotients, strict=True)
    ]
    differences = _list_environment_differences(first.run_summary, second.run_summary, server_pairs)
    return RunComparison(first, second, deltas, differences, [*first_results.values()], [*second_results.values()])


def _index_primary_results(report: Report) -> dict[tuple[str, str, str], MetricResult]:
    """Return the primary-metric results of `report`, keyed by (server, cell id, variant)."""
    return {(result.server, result.cell.id, result.variant): result for result in report.results if result.is_primary}


def _pair_servers(first: RunHeader, second: RunHeader) -> list[tuple[str, str]]:
    """Pair servers by name, then by flavour, then the only one remaining in each run."""
    return _pair_items(first.servers, second.servers, str.lower, lambda name: "mariadb" in name.lower(), lambda _: None)


def _pair_variants(first: RunHeader, second: RunHeader) -> list[tuple[Variant, Variant]]:
    """Pair the variants other than the baselines by name, then by their changes from their own run's baseline."""
    changes_by_id = {
        id(variant): variant.get_changes_from(header.variants[0])
        for header in (first, second)
        for variant in header.variants
    }
    return _pair_items(
        first.variants[1:],
        second.variants[1:],
        lambda variant: variant.name,
        lambda variant: changes_by_id[id(variant)],
    )


def _pair_cells(first: RunHeader, second: RunHeader) -> list[tuple[Cell, Cell]]:
    """Pair cells of the same workload and thread count by all their parameters, then by the non-numeric ones."""
    return _pair_items(
        first.cells,
        second.cells,
        lambda cell: (cell.workload, cell.threads, repr(sorted(cell.params.items()))),
        lambda cell: (cell.workload, cell.threads, bool(cell.rate), _get_non_numeric_parameters(cell)),
    )


def _pair_items[T](
    first_items: Sequence[T], second_items: Sequence[T], *key_functions: Callable[[T], Hashable]
) -> list[tuple[T, T]]:
    """Return pairs of an item of `first_items` and an item of `second_items`, in the order of `first_items`.

    Each of `key_functions` in turn pairs the remaining items whose key occurs exactly once in each sequence.
    """
    paired_indexes: dict[int, int] = {}  # index in first_items -> index in second_items
    for get_key in key_functions:
        first_keys = {index: get_key(item) for index, item in enumerate(first_items) if index not in paired_indexes}
        second_keys = {
            index: get_key(item) for index, item in enumerate(second_items) if index not in paired_indexes.values()
        }
        first_counts, second_counts = Counter(first_keys.values()), Counter(second_keys.values())
        second_indexes = {key: index for index, key in second_keys.items()}
        paired_indexes |= {
            index: second_indexes[key]
            for index, key in first_keys.items()
            if first_counts[key] == second_counts[key] == 1
        }
    return [(first_items[first], second_items[second]) for first, second in sorted(paired_indexes.items())]


def _get_non_numeric_parameters(cell: Cell) -> frozenset[str]:
    """Return the parameters that select the kind of work, such as the driver, rather than its amount."""
    return frozenset(f"{name} {value}" for name, value in cell.params.items() if not str(value)[:1].isdigit())


def _divide_results(first: MetricResult, second: MetricResult) -> MetricResult:
    """Return a copy of `second` that compares its ratio with the ratio of `first`."""
    effect = multiply_effects([second.effect, replace(first.effect, log_ratio=-first.effect.log_ratio)])
    comparison = MetricComparison(math.exp(first.effect.log_ratio), math.exp(second.effect.log_ratio), effect)
    return replace(second, comparison=comparison)


def _list_environment_differences(
    first: RunSummary, second: RunSummary, server_pairs: list[tuple[str, str]]
) -> list[EnvironmentDifference]:
    """Return the facts that differ between the runs. A session is compared only if both runs have it."""
    first_labels = {first_server: first_server for first_server, _ in server_pairs}
    second_labels = {second_server: first_server for first_server, second_server in server_pairs}
    first_facts, second_facts = (
        {**describe_environment(run_summary).facts_by_topic, "sessions": _describe_sessions(run_summary, labels)}
        for run_summary, labels in ((first, first_labels), (second, second_labels))
    )
    return [
        EnvironmentDifference(topic, name, first_facts[topic].get(name), second_facts[topic].get(name))
        for topic in first_facts
        for name in first_facts[topic] | second_facts[topic]
        if first_facts[topic].get(name) != second_facts[topic].get(name)
        if topic != "sessions" or (name in first_facts[topic] and name in second_facts[topic])
    ]


def _describe_sessions(run_summary: RunSummary, server_labels: dict[str, str]) -> dict[str, str]:
    """Return the TLS parameters that each client negotiated: an upgrade can change the default cipher.

    `server_labels` maps each paired server to its name in the first run, so that both runs produce the same keys.
    """
    return {
        f"{server_labels[proof.server]}, {proof.variant}, {client}": ", ".join(negotiated)
        for proof in run_summary.proofs
        if proof.server in server_labels
        for client, negotiated in proof.details.get("sessions", {}).items()
    }
