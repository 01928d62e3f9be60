"""Formats a plan as text for `labkit matrix plan`."""

import itertools
import textwrap

from tabulate import tabulate

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import redact_options
from labkit.formatting import format_duration, format_gibibytes, format_option_value, sanitize_text
from labkit.matrix.controls import get_known_controls
from labkit.planning import estimates, host_configurations, resources
from labkit.planning.plan import GroupRun, Plan
from labkit.results.labels import format_workload_label
from labkit.results.model import TWIN, Variant


def format_plan(plan: Plan, available: resources.AvailableResources) -> str:
    """Return the instances, cells, skipped variants and reboots of `plan`, and its needs against `available`."""
    instance_rows = [
        [number, group.get_server_name(variant), variant.name, _format_variant(variant, plan.variants[0].name)]
        for number, group in enumerate(plan.groups, 1)
        for variant in group.variants
    ]
    workload_rows = [
        [
            format_workload_label(plan.cells, cell),
            ", ".join(f"{key} {value}" for key, value in redact_options(cell.params).items()),
        ]
        for cell in plan.cells
    ]
    sections = [
        tabulate(instance_rows, ("group", "server", "variant", "controls and settings"), disable_numparse=True),
        tabulate(workload_rows, ("workload", "parameters"), disable_numparse=True),
        *_format_option_files(plan),
        "\n".join(f"Skipped: {skip.server}, {skip.variant}: {skip.reason}" for skip in plan.skipped),
        _format_unmeasured_variants(plan),
        _format_repetitions(plan),
        _format_requirements(plan, available),
    ]
    return "\n\n".join(filter(None, sections))


def _format_option_files(plan: Plan) -> list[str]:
    """Return a section for each `settings_file` and server, with the options that are used and those left out."""
    matrix = plan.matrix
    pairs = dict.fromkeys(
        (option_file, config.server or server)
        for server in matrix.servers
        for config in matrix.expand_variants().values()
        if matrix.needs_server and (option_file := config.settings_file or matrix.settings_file)
    )
    sections = []
    for option_file, server in pairs:
        settings, omitted_names = option_file.select_options(server)
        lines = [
            f"Used, unless `settings` has them: {', '.join(settings) or 'none'}",
            *(f"Left out ({reason}): {', '.join(names)}" for reason, names in omitted_names.items()),
        ]
        wrapped_lines = (textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in lines)
        sections.append(sanitize_text("\n".join([f"{option_file.path.name} on {server.name}", *wrapped_lines])))
    return sections


def _format_unmeasured_variants(plan: Plan) -> str:
    """Return a warning for each variant of `plan` that affects none of its workloads."""
    if not plan.groups:
        return "Nothing is left to compare, so a run would measure nothing and end with status 1."
    baseline, *others = plan.variants
    lines = []
    for variant in others:
        if not any(cell.can_measure(variant, baseline) for cell in plan.cells):
            controls = [
                get_known_controls()[name]
                for name, _ in variant.get_changes_from(baseline)
                if name in get_known_controls()
            ]
            workload_names = sorted({workload for control in controls for workload in control.priced_by or ()})
            suggestion = " or ".join(workload_names) or "another"
            lines.append(f"No workload in this matrix measures the cost of {variant.name}; add {suggestion}.")
    return "\n".join(lines)


def _format_variant(variant: Variant, baseline_name: str) -> str:
    controls = [
        f"{name}: {' '.join(map(format_option_value, choice.values()))}"
        for name, choice in variant.controls.items()
        if choice["level"] != get_known_controls()[name].default_level
    ]
    redacted_settings = redact_options(variant.explicit_settings)
    option_file = [f"options of {variant.settings_file}"] if variant.settings_file else []
    settings = [name if value is None else f"{name}={value!r}" for name, value in redacted_settings.items()]
    budget = [f"budget {variant.budget:g}%"] if variant.budget and variant.name not in (baseline_name, TWIN) else []
    return ", ".join([*(controls or ["no controls"]), *option_file, *settings, *budget])


def _format_repetitions(plan: Plan) -> str:
    """Return the order of host configurations in `plan` and its reboots, or "" without host-wide controls."""
    if not plan.host_controls:
        return ""
    transition_note = "Applying the first configuration may take one, and restoring the host another."
    if not plan.has_repetitions:
        return f"Reboots: none between variants, which share one host configuration. {transition_note}"
    rows, previous_variant = [], plan.variants[0]
    for (repetition, _), group_runs in itertools.groupby(plan.group_runs, key=_get_repetition_and_boot):
        groups = [group_run.group for group_run in group_runs]
        relabel_suffix = " and relabel" * host_configurations.count_relabels([previous_variant, groups[0].variants[0]])
        group_labels = dict.fromkeys(" + ".join(variant.name for variant in group.variants) for group in groups)
        rows.append([repetition + 1, f"reboot{relabel_suffix}" * plan.needs_reboots, ", then ".join(group_labels)])
        previous_variant = groups[-1].variants[0]
    summary = f"Reboots: none between host configurations. {transition_note}"
    if plan.needs_reboots:
        relabel_count = host_configurations.count_relabels(group_run.group.variants[0] for group_run in plan.group_runs)
        relabel_note = f", {relabel_count} of them with a relabel" * bool(relabel_count)
        summary = f"Reboots: up to {_count_boots(plan)}{relabel_note}, and one more if the host must be restored."
    return f"{tabulate(rows, ('lap', 'first', 'measure'), disable_numparse=True)}\n\n{summary}"


def _get_repetition_and_boot(group_run: GroupRun) -> tuple[int, int]:
    return group_run.repetition or 0, group_run.group.position.boot_index if group_run.group.position else 0


def _count_boots(plan: Plan) -> int:
    return len(set(map(_get_repetition_and_boot, plan.group_runs))) if plan.needs_reboots else 0


def _format_requirements(plan: Plan, available: resources.AvailableResources) -> str:
    overhead_seconds = sum(estimates.estimate_overhead_seconds(plan, group_run.group) for group_run in plan.group_runs)
    overhead_seconds += estimates.REBOOT_SECONDS * _count_boots(plan)
    measuring_range = estimates.estimate_min_measurement_seconds(plan), estimates.estimate_max_measurement_seconds(plan)
    min_seconds, max_seconds = (overhead_seconds + seconds for seconds in measuring_range)
    duration_range = " to ".join(
        dict.fromkeys(map(format_duration, (min_seconds, max_seconds if plan.groups else min_seconds)))
    )
    return (
        f"Time:   about {duration_range}; "
        f"measuring stops at ±{plan.matrix.precision:g}% or after {format_duration(plan.matrix.time_limit)}\n"
        "        Slow queries can need longer than that. A run then says how long before it measures.\n"
        f"Memory: {format_gibibytes(plan.memory_bytes)} of {format_gibibytes(available.memory_bytes)} available\n"
        f"Disk:   {format_gibibytes(plan.disk_bytes)} of "
        f"{format_gibibytes(available.disk_bytes)} free in {available.disk_location}"
    )
