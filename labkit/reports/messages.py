"""The sentences that accompany a report's tables. Each `list_` function returns zero or more of them."""

from collections import defaultdict

from labkit.analysis.budgets import BudgetCheck
from labkit.analysis.comparisons import MetricResult
from labkit.analysis.run_summary import RunSummary
from labkit.analysis.statistics import Effect
from labkit.formatting import format_duration
from labkit.reports.costs import describe_cost, describe_undecided_change, format_change, format_interval
from labkit.reports.report import Report
from labkit.reports.tables import format_metric_label
from labkit.results.labels import format_cell_label
from labkit.results.model import TWIN, Cell

_MAX_MESSAGES_PER_KIND = 8
_INTERACTION_PHRASES = {
    "compound": "simply compound",
    "interact": "interact",
    "undecided": "show no clear interaction",
}


def list_emulation_warnings(run_summary: RunSummary) -> list[str]:
    """Return the warning that every format shows first if the run was emulated, else an empty list."""
    warning = (
        "This run was emulated, so it is a test of function only: its figures say nothing about real hardware, "
        "and every verdict is undecided."
    )
    return [warning] if run_summary.emulated else []


def list_problems(report: Report) -> list[str]:
    """Return the skips, failures and unproven controls of the run. Variants with the same cause share one message."""
    run_summary = report.run_summary
    variants_by_cause: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # each value is an ordered set
    for skip in run_summary.skipped:
        variants_by_cause[skip.server, f"skipped: {skip.reason}"][skip.variant] = None
    first_reasons: dict[tuple[str, tuple[str, ...]], str] = {}
    for failure in run_summary.failures:
        reason = first_reasons.setdefault((failure.server, _get_failure_signature(failure.reason)), failure.reason)
        variants_by_cause[failure.server, reason][failure.variant or "all variants"] = None
    reported_keys = set()
    for proof in run_summary.proofs:
        if proof.status != "pass" and (key := (proof.server, proof.variant, proof.control)) not in reported_keys:
            reported_keys.add(key)
            outcome = "failed" if proof.status == "fail" else "was inconclusive"
            cause = f"the proof of {proof.control}: {proof.level} {outcome} {proof.phase} measuring: {proof.evidence}"
            variants_by_cause[proof.server, cause][proof.variant] = None
    problems = [f"{server}, {', '.join(variants)}: {cause}" for (server, cause), variants in variants_by_cause.items()]
    problems += [
        f"{server}: with no proven baseline, no variant gets a number."
        for server in run_summary.header.servers
        if server in run_summary.started_servers
        and run_summary.get_proof_status(server, run_summary.baseline) != "pass"
    ]
    if not run_summary.finished:
        problems.append("The run did not finish. These are its finished blocks; the closing proofs may be missing.")
    return problems


def list_findings(report: Report) -> list[str]:
    """Return the interpretation of the results, then the notes. An emulated run has only the notes."""
    if report.run_summary.emulated:
        return list_notes(report.run_summary)
    return [
        *list_noise_messages(report),
        *_list_secondary_metric_messages(report),
        *_list_interaction_messages(report),
        *_list_cell_comparison_messages(report),
        *list_notes(report.run_summary),
    ]


def list_budget_messages(report: Report) -> list[str]:
    """Return a message for each budget check that is not `within`, the worst first, or one saying that all are.

    A last message names the variants whose budget could not be checked.
    """
    unmet_checks = [check for check in report.budget_checks if check.status != "within"]
    unmet_checks.sort(key=lambda check: (check.status != "exceeded", check.budget_pct - check.result.cost_pct))
    messages = truncate_messages(
        [*dict.fromkeys(describe_budget_check(report.run_summary, check) for check in unmet_checks)]
    )
    if report.budget_checks and not unmet_checks:
        messages.append("Every cost that was measured is within its budget.")
    if unchecked_variants := report.variants_with_unchecked_budget:
        messages.append(f"With no number, there is no check of the budget of {', '.join(unchecked_variants)}.")
    return messages


def describe_budget_check(run_summary: RunSummary, check: BudgetCheck) -> str:
    result, budget = check.result, f"its budget of {check.budget_pct:g}%"
    measurement = f"on {format_cell_label(run_summary.header, result.server, result.cell)}: it {describe_cost(result)}"
    if check.status != "undecided":
        return f"{result.variant} is {'within' if check.status == 'within' else 'over'} {budget} {measurement}."
    if check.is_emulated:
        return f"Whether {result.variant} keeps to {budget} is undecided, since the run was emulated."
    if check.is_budget_in_interval:
        reason = "The interval straddles the budget"
    else:
        reason = "Among so many checks that may be chance"
    return (
        f"Whether {result.variant} keeps to {budget} is undecided {measurement}. "
        f"{reason}; ask for a finer precision or a longer time_limit."
    )


def list_run_details(run_summary: RunSummary) -> list[str]:
    """Return one message with the run's CPU layout, hosts and durations, or none if no block was measured."""
    if not run_summary.layout:
        return []
    seconds = run_summary.seconds
    block_count = sum(sample_table.block_count for sample_table in run_summary.sample_tables.values())
    return [
        f"{_describe_cpu_layout(run_summary)}. Set up in {format_duration(seconds['provision'])}; "
        f"{block_count} blocks in {format_duration(seconds['measure'])}, "
        f"{seconds['under_load'] / seconds['measure']:.0%} of it under load."
    ]


def list_noise_messages(report: Report) -> list[str]:
    """Return the messages about the twin's difference and the Holm correction. An emulated run has none."""
    return [] if report.run_summary.emulated else [*_list_twin_messages(report), *_list_multiplicity_messages(report)]


def list_notes(run_summary: RunSummary) -> list[str]:
    """Return the notes of the passed proofs and of the workloads, then the controls that a workload cannot measure."""
    baseline, *variants = run_summary.header.variants
    changed_names = {name for variant in variants for name, _ in variant.get_changes_from(baseline)}
    unaffected_workloads: dict[str, dict[str, None]] = defaultdict(dict)  # control -> ordered set of workloads
    for cell in run_summary.header.cells:
        for control in changed_names.intersection(cell.unmeasured_controls):
            unaffected_workloads[control][cell.workload] = None
    notes = [
        *(note for proof in run_summary.proofs if proof.status == "pass" for note in proof.details.get("notes", [])),
        *(note for cell in run_summary.header.cells for note in cell.notes),
        *run_summary.work_notes,
        *(
            f"The cost of {control} is not measured on {' or '.join(workloads)}."
            for control, workloads in sorted(unaffected_workloads.items())
        ),
    ]
    return list(dict.fromkeys(notes))


def truncate_messages(messages: list[str]) -> list[str]:
    """Return at most _MAX_MESSAGES_PER_KIND of `messages`, followed by the number omitted, if any."""
    omitted_count = len(messages) - _MAX_MESSAGES_PER_KIND
    if omitted_count <= 0:
        return messages
    return [*messages[:_MAX_MESSAGES_PER_KIND], f"{omitted_count} more like these are in the json report."]


def _get_failure_signature(reason: str) -> tuple[str, ...]:
    """Return the ends of the first two lines of `reason`, omitting timestamps and paths, which differ by instance."""
    return tuple(line.split("]")[-1][-30:] for line in reason.splitlines()[:2])


def _describe_cpu_layout(run_summary: RunSummary) -> str:
    layout, host = run_summary.layout, run_summary.host
    server_cpus, client_cpus = (",".join(map(str, layout[side])) for side in ("server", "client"))
    hardware = f"of {host['cpus']} ({host['cpu']}, {host['system']})"
    if load_host := run_summary.load_host:
        return (
            f"Server on CPU {server_cpus}, {hardware}; client on another host, {load_host['name']}, "
            f"with {len(layout['client'])} CPUs ({load_host['cpu']}, {load_host['system']})"
        )
    if run_summary.header.servers == ["linux"]:
        return f"On CPU {layout['client'][-1]}, {hardware}"
    if server_cpus == client_cpus:
        return f"Server and client shared CPU {server_cpus}, {hardware}"
    return f"Server on CPU {server_cpus}, client on {client_cpus}, {hardware}"


def _list_multiplicity_messages(report: Report) -> list[str]:
    """Return an explanation if a verdict is `undecided` although its interval excludes zero."""
    results = [result for result in report.results if result.is_primary]
    undecided_effects = [result.effect for result in results if result.verdict == "undecided"]
    if not any(effect.low_pct * effect.high_pct > 0 for effect in undecided_effects):
        return []
    return [f"Verdicts allow for all {len(results)} comparisons, so an interval can miss zero and still be undecided."]


def _list_twin_messages(report: Report) -> list[str]:
    results = [result for result in report.twin_results if result.is_primary]
    if not results or any(result.differs_from_baseline for result in results):
        return []  # the diagnostic twin-differs reports a significant difference
    widest = max(results, key=lambda result: result.effect.half_width_pct)
    label = format_cell_label(report.run_summary.header, widest.server, widest.cell)
    return [
        f"{TWIN} is a second, identical baseline, and was not shown to differ. Its widest interval is on {label}, "
        f"where {describe_undecided_change(widest)}."
    ]


def _list_secondary_metric_messages(report: Report) -> list[str]:
    """Return the per-event metrics that changed, for each variant and cell whose primary metric changed.

    A variant that combines two others is omitted: its interaction is reported instead.
    """
    changed_results: dict[tuple[str, Cell, str], list[MetricResult]] = defaultdict(list)
    for result in report.results:
        if result.differs_from_baseline and (result.is_primary or not result.metric.quantile):
            changed_results[result.server, result.cell, result.variant].append(result)
    combined_variants = {interaction.variant for interaction in report.interactions}
    messages = []
    for (server, cell, variant), results in changed_results.items():
        changes = [
            f"{format_metric_label(result.metric)} {_format_effect(result.effect)}"
            for result in results
            if result.metric.denominator == "events" and not result.metric.quantile
        ]
        if changes and variant not in combined_variants and any(result.is_primary for result in results):
            label = format_cell_label(report.run_summary.header, server, cell)
            messages.append(f"{variant} on {label}: {', '.join(changes)} for each transaction.")
    return truncate_messages(messages)


def _list_interaction_messages(report: Report) -> list[str]:
    return truncate_messages(
        [
            f"The costs of {' and '.join(interaction.parts)} {_INTERACTION_PHRASES[interaction.verdict]} on "
            f"{format_cell_label(report.run_summary.header, interaction.server, interaction.cell)}: "
            f"{interaction.variant} is {_format_effect(interaction.effect)} from their product."
            for interaction in report.interactions
        ]
    )


def _list_cell_comparison_messages(report: Report) -> list[str]:
    changes_by_reference: dict[tuple[str, Cell, str], list[str]] = defaultdict(list)
    for comparison in report.cell_comparisons:
        result = comparison.result
        changes_by_reference[result.server, comparison.reference_cell, result.variant].append(
            f"{comparison.parameter_name} {comparison.parameter_value} {_format_effect(result.effect)}"
        )
    messages = []
    for (server, reference_cell, variant), changes in changes_by_reference.items():
        label = format_cell_label(report.run_summary.header, server, reference_cell)
        messages.append(f"{variant}, against {label}: {', '.join(changes)}.")
    return truncate_messages(messages)


def _format_effect(effect: Effect) -> str:
    return f"{format_change(effect)} ({format_interval(effect)})"
