"""Describes a run's hardware, software and matrix as named facts, for the HTML report and `labkit compare`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from labkit.analysis.run_summary import RunSummary
from labkit.formatting import format_duration, format_gibibytes
from labkit.reports.evidence import format_control_label
from labkit.results.model import Variant


@dataclass(frozen=True)
class RunEnvironment:
    """Each field maps the name of a fact to its formatted value."""

    host: dict[str, str]
    software: dict[str, str]
    measurement: dict[str, str]
    variants: dict[str, str]
    workloads: dict[str, str]

    @property
    def facts_by_topic(self) -> dict[str, dict[str, str]]:
        """All facts. The keys are public: they are the values of `topic` in the JSON output of `labkit compare`."""
        return {
            "host": self.host,
            "software": self.software,
            "measuring": self.measurement,
            "variants": self.variants,
            "workloads": self.workloads,
        }


def describe_environment(run_summary: RunSummary) -> RunEnvironment:
    header = run_summary.header
    baseline, *variants = header.variants
    return RunEnvironment(
        host=_describe_host(run_summary),
        software={"labkit": header.labkit, **run_summary.versions},
        measurement={
            **{f"{side} CPUs": _join_distinct(cpus) for side, cpus in run_summary.layout.items()},
            "precision": f"±{header.precision:g}%",
            "time limit": format_duration(header.time_limit),
            "same within": f"±{header.same_within:g}%",
        },
        variants={
            baseline.name: _describe_variant(baseline, None),
            **{variant.name: _describe_variant(variant, baseline) for variant in variants},
        },
        workloads=_describe_workloads(run_summary),
    )


def _describe_host(run_summary: RunSummary) -> dict[str, str]:
    facts = {name.replace("_", " "): str(value) for name, value in run_summary.host.items() if name != "memory_bytes"}
    if "memory_bytes" in run_summary.host:
        facts["memory"] = format_gibibytes(run_summary.host["memory_bytes"])
    if guest := run_summary.header.guest:
        facts["image"] = guest["image"]
    if load_host := run_summary.load_host:
        facts["load host"] = (
            f"{load_host['name']}: {load_host['cpus']} CPUs ({load_host['cpu']}), {load_host['system']}"
        )
    return facts


def _describe_variant(variant: Variant, baseline: Variant | None) -> str:
    """Return the controls and settings in which `variant` differs from `baseline`, or all if `baseline` is None."""
    defined_names = {*variant.controls, *variant.settings, "server"}
    shown_names = {name for name, _ in variant.get_changes_from(baseline)} if baseline else defined_names
    parts = [
        *([variant.server] if variant.server and "server" in shown_names else []),
        *(format_control_label(name, options) for name, options in variant.controls.items() if name in shown_names),
        *(
            name if value is None else f"{name} = {value}"
            for name, value in variant.settings.items()
            if name in shown_names
        ),
        *(f"without {name}" for name in sorted(shown_names - defined_names)),
    ]
    return "; ".join(parts) or "as the baseline"


def _describe_workloads(run_summary: RunSummary) -> dict[str, str]:
    """Map each workload's name to its parameter values. A repeated name gets the suffix " (2)", " (3)" and so on."""
    descriptions: dict[str, str] = {}
    name_counts: Counter[str] = Counter()
    for workload_index in sorted({cell.workload_index for cell in run_summary.header.cells}):
        cells = [cell for cell in run_summary.header.cells if cell.workload_index == workload_index]
        name = cells[0].workload
        name_counts[name] += 1
        parameter_sets: list[Mapping[str, object]] = [{"threads": cell.threads, **cell.params} for cell in cells]
        keys = dict.fromkeys(key for parameters in parameter_sets for key in parameters)
        descriptions[name if name_counts[name] == 1 else f"{name} ({name_counts[name]})"] = "; ".join(
            f"{key} {_join_distinct([parameters[key] for parameters in parameter_sets if key in parameters])}"
            for key in keys
        )
    return descriptions


def _join_distinct(values: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(map(str, values)))
