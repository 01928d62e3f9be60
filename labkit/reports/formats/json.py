"""The JSON report, for programs. Its keys are public, and docs/reports.md describes them."""

import json
from dataclasses import asdict

from labkit.analysis.comparisons import Interaction, MetricResult
from labkit.analysis.run_summary import ProofResult
from labkit.analysis.statistics import Effect
from labkit.reports import messages
from labkit.reports.configurations import list_server_differences
from labkit.reports.report import Report
from labkit.results.model import TWIN, Cell
from labkit.results.run_directory import FORMAT_VERSION


def render_json(report: Report) -> str:
    run_summary = report.run_summary
    document = {
        "format": FORMAT_VERSION,
        "created": run_summary.header.created,
        "command": run_summary.header.command,
        "seed": run_summary.header.seed,
        "finished": run_summary.finished,
        "failed": report.has_failed,
        "emulated": run_summary.emulated,
        "guest": run_summary.header.guest,
        "host": run_summary.host,
        "load_host": run_summary.load_host or None,
        "cpu_layout": run_summary.layout,
        "versions": run_summary.versions,
        "variant_servers": {variant.name: variant.server for variant in run_summary.header.variants if variant.server},
        "server_differences": [asdict(difference) for difference in list_server_differences(run_summary)],
        "seconds": {name: round(seconds, 2) for name, seconds in run_summary.seconds.items()},
        "proofs": [_serialize_proof(proof) for proof in run_summary.proofs if proof.variant != TWIN],
        "skipped": [
            {"server": skip.server, "variant": skip.variant, "reason": skip.reason} for skip in run_summary.skipped
        ],
        "failures": [
            {"server": failure.server, "variant": failure.variant, "reason": failure.reason}
            for failure in run_summary.failures
        ],
        "results": [serialize_result(result) for result in report.results],
        "budgets": [
            {**serialize_result(check.result), "budget_pct": check.budget_pct, "status": check.status}
            for check in report.budget_checks
        ],
        "twin": {
            "proofs": [_serialize_proof(proof) for proof in run_summary.proofs if proof.variant == TWIN],
            "results": [serialize_result(result) for result in report.twin_results],
        },
        "interactions": [_serialize_interaction(interaction) for interaction in report.interactions],
        "rivalries": [
            {**serialize_result(comparison.result), "against": comparison.reference_cell.params}
            for comparison in report.cell_comparisons
        ],
        "notes": messages.list_notes(run_summary),
        "warnings": [
            *({"id": "emulated", "text": text} for text in messages.list_emulation_warnings(run_summary)),
            *({"id": diagnostic.id, "text": diagnostic.text} for diagnostic in report.diagnostics),
        ],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def serialize_result(result: MetricResult) -> dict[str, object]:
    """Return the JSON object for `result`, with `baseline` and `value` rounded to 7 significant digits."""
    return {
        "server": result.server,
        "variant": result.variant,
        **_serialize_cell(result.cell),
        "metric": result.metric.name,
        "unit": result.unit,
        "baseline": float(f"{result.comparison.baseline:.7g}"),
        "value": float(f"{result.comparison.value:.7g}"),
        **serialize_effect(result.effect),
        "verdict": result.verdict,
    }


def serialize_effect(effect: Effect) -> dict[str, object]:
    return {
        "change_pct": round(effect.change_pct, 4),
        "low_pct": round(effect.low_pct, 4),
        "high_pct": round(effect.high_pct, 4),
        "blocks": effect.replicate_count,
    }


def _serialize_cell(cell: Cell) -> dict[str, object]:
    return {"workload": cell.workload, "threads": cell.threads, "params": cell.params}


def _serialize_interaction(interaction: Interaction) -> dict[str, object]:
    return {
        "server": interaction.server,
        "variant": interaction.variant,
        "parts": interaction.parts,
        **_serialize_cell(interaction.cell),
        **serialize_effect(interaction.effect),
        "verdict": interaction.verdict,
    }


def _serialize_proof(proof: ProofResult) -> dict[str, object]:
    return {
        "server": proof.server,
        "variant": proof.variant,
        "control": proof.control,
        "level": proof.level,
        "phase": proof.phase,
        "status": proof.status,
        "evidence": proof.evidence,
        "details": proof.details,
    }
