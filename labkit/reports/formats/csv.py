"""The CSV report, for spreadsheets: one row for each entry of the JSON report's `results`."""

from labkit.formatting import format_csv
from labkit.reports.formats.json import serialize_result
from labkit.reports.messages import list_emulation_warnings
from labkit.reports.report import Report

_COLUMNS = (
    *("server", "variant", "workload", "threads", "params", "metric", "unit", "baseline", "value"),
    *("change_pct", "low_pct", "high_pct", "blocks", "verdict", "warning"),
)


def render_csv(report: Report) -> str:
    # Every row has the warning, because a row may be copied without the others.
    warning = "".join(list_emulation_warnings(report.run_summary))
    return format_csv(_COLUMNS, ({**serialize_result(result), "warning": warning} for result in report.results))
