"""Renders an audit's result as a table, Markdown, JSON or JUnit XML."""

import json
import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict

from ansible_collections.labkit.lab.plugins.module_utils.audit.rule import SEVERITIES
from labkit import formatting
from labkit.audit.result import AuditedServer, AuditResult, HostFinding

_STATUSES = ("fail", "unknown", "waived", "pass")  # in display order
_LINE_WIDTH = 110
_INDENT = " " * 18


def render_table(audit: AuditResult) -> str:
    parts = []
    for server in audit.servers:
        lines = [_format_title(server), ""]
        for finding in _sort_findings(server):
            label = f"{_get_display_status(finding):<8}{finding.severity:<10}{finding.id}"
            lines.append(_wrap_text(f"{label}: ", finding.evidence))
            if _get_display_status(finding) == "fail":
                lines.append(_wrap_text(f"{_INDENT}Fix: ", finding.fix))
        parts.append("\n".join([*lines, "", _format_status_counts(server)]))
    return formatting.sanitize_text("\n\n".join([*parts, *_format_errors(audit)])) + "\n"


def render_markdown(audit: AuditResult) -> str:
    parts = []
    for server in audit.servers:
        rows = [
            (
                _get_display_status(finding),
                finding.severity,
                finding.id,
                finding.evidence,
                finding.fix if finding.status == "fail" else "",
            )
            for finding in _sort_findings(server)
        ]
        table = formatting.format_markdown_table(rows, ("Status", "Severity", "Rule", "Evidence", "Fix"))
        parts += [f"## {formatting.escape_markdown(_format_title(server))}", _format_status_counts(server), table]
    return "\n\n".join(filter(None, [formatting.format_markdown_list(_format_errors(audit)), *parts])) + "\n"


def render_json(audit: AuditResult) -> str:
    document = {
        "format": 1,
        "servers": [
            {key: value for key, value in vars(server).items() if key != "findings"} for server in audit.servers
        ],
        "errors": [{"host": host, "reason": reason} for host, reason in audit.errors.items()],
        "findings": [asdict(finding) for finding in audit.findings],
    }
    return json.dumps(document, indent=1) + "\n"


def render_junit(audit: AuditResult) -> str:
    """Return `audit` as JUnit XML. A test case fails if and only if its finding makes the exit status 1."""
    cases = [formatting.JUnitCase(host, "audit", "error", reason) for host, reason in audit.errors.items()]
    for finding in audit.findings:
        message = f"{_get_display_status(finding)}, {finding.severity}: {finding.evidence}"
        if audit.is_failure(finding):
            cases.append(formatting.JUnitCase(finding.host, finding.id, "failure", f"{message}\nFix: {finding.fix}"))
        else:
            cases.append(
                formatting.JUnitCase(
                    finding.host, finding.id, "passed" if finding.status == "pass" else "skipped", message
                )
            )
    return formatting.format_junit("labkit audit", cases)


RENDERERS: dict[str, Callable[[AuditResult], str]] = {
    "table": render_table,
    "markdown": render_markdown,
    "json": render_json,
    "junit": render_junit,
}


def _get_display_status(finding: HostFinding) -> str:
    return "waived" if finding.waived else finding.status


def _sort_findings(server: AuditedServer) -> list[HostFinding]:
    """Return the findings of `server` by status, then by descending severity, then by rule id."""
    return sorted(
        server.findings,
        key=lambda finding: (
            _STATUSES.index(_get_display_status(finding)),
            -SEVERITIES.index(finding.severity),
            finding.id,
        ),
    )


def _format_title(server: AuditedServer) -> str:
    return " ".join(f"{server.host}: {server.flavour} {server.version}, audited as {server.account}".split())


def _format_status_counts(server: AuditedServer) -> str:
    counts = Counter(map(_get_display_status, server.findings))
    return ", ".join(f"{counts[status]} {status}" for status in _STATUSES if counts[status]) + "."


def _format_errors(audit: AuditResult) -> list[str]:
    return [f"{host} could not be audited: {reason}" for host, reason in audit.errors.items()]


def _wrap_text(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=label,
        subsequent_indent=_INDENT,
        break_on_hyphens=False,
        break_long_words=False,
    )
