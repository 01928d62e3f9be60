"""What a report says about differences between servers, and about options that a server ignored."""

from collections import defaultdict

from labkit.analysis.configurations import DURABILITY, VariableDifference, list_variable_differences
from labkit.analysis.diagnostics import Diagnostic
from labkit.analysis.run_summary import RunSummary
from labkit.formatting import format_count, format_truncated_list


def list_server_differences(run_summary: RunSummary) -> list[VariableDifference]:
    variables = {record.variant: record.variables for record in run_summary.configurations.values()}
    return list_variable_differences(run_summary.header.variants, variables)


def diagnose_configurations(run_summary: RunSummary) -> list[Diagnostic]:
    """Return a diagnostic for each server whose defaults differ from the baseline's, and each that ignored options."""
    differences_by_server: dict[str, list[VariableDifference]] = defaultdict(list)
    for difference in list_server_differences(run_summary):
        differences_by_server[difference.server].append(difference)
    ignored_by_server: dict[str, dict[str, None]] = defaultdict(dict)  # each value is an ordered set
    for record in run_summary.configurations.values():
        server = run_summary.get_server_name(record.server, record.variant)
        ignored_by_server[server] |= dict.fromkeys(record.ignored_options)
    # One line of advice serves all servers.
    ignored_names = list(dict.fromkeys(name for names in ignored_by_server.values() for name in names))
    advice = f"A server ignored options of settings_file: {format_truncated_list(ignored_names)}."
    baseline_server = run_summary.header.variants[0].server or ""
    return [
        *(_diagnose_differences(baseline_server, differences) for differences in differences_by_server.values()),
        *(
            _diagnose_ignored_options(server, list(names), advice)
            for server, names in ignored_by_server.items()
            if names
        ),
    ]


def _diagnose_differences(baseline_server: str, differences: list[VariableDifference]) -> Diagnostic:
    subject = f"from {baseline_server} to {differences[0].server}"
    text = f"These defaults change {subject}, and are part of the result: {_format_changes(differences)}."
    if durability := [difference for difference in differences if difference.affects == DURABILITY]:
        advice = f"Durability changes {subject}: {_format_changes(durability)}. Set it in `settings`."
    else:
        advice = f"The result includes {format_count(len(differences), 'changed default')}, {subject}."
    return Diagnostic("defaults-differ", text, advice)


def _format_changes(differences: list[VariableDifference]) -> str:
    return ", ".join(f"{each.variable} {each.baseline} to {each.value}" for each in differences)


def _diagnose_ignored_options(server: str, names: list[str], advice: str) -> Diagnostic:
    text = f"{server} ignored options of settings_file that it does not have: {', '.join(names)}."
    return Diagnostic("options-ignored", text, advice)
