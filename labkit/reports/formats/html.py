"""The HTML report: one page that needs no network, script or colour. Its markup is in `reports/templates/`."""

import jinja2

from labkit.formatting import sanitize_text
from labkit.reports import charts, costs, evidence, messages, tables
from labkit.reports.configurations import list_server_differences
from labkit.reports.environment import describe_environment
from labkit.reports.report import Report
from labkit.reports.summary import summarize_report
from labkit.results.labels import format_cell_label


def render_html(report: Report) -> str:
    jinja_environment = jinja2.Environment(
        loader=jinja2.PackageLoader("labkit.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja_environment.filters |= {
        "format_change": costs.format_change,
        "format_interval": costs.format_interval,
        "format_metric_label": tables.format_metric_label,
    }
    run_summary, header = report.run_summary, report.run_summary.header
    sections, proof_groups = tables.build_sections(report), evidence.group_proofs(run_summary)
    page = jinja_environment.get_template("report.html").render(
        report=report,
        servers=header.servers,
        created=header.created,
        labkit_version=header.labkit,
        command=header.command,
        seed=header.seed,
        is_emulated=run_summary.emulated,
        summary_sentences=summarize_report(report),
        problems=[*messages.list_problems(report), *messages.list_budget_messages(report)],
        notes=[
            *(
                diagnostic.text for diagnostic in report.diagnostics if diagnostic.id != "defaults-differ"
            ),  # it has a table
            *messages.list_noise_messages(report),
            *messages.list_notes(run_summary),
        ],
        sections=sections,
        cost_axes=charts.build_cost_axes(sections),
        thread_charts=charts.build_thread_charts(sections),
        server_differences=list_server_differences(run_summary),
        proof_groups=proof_groups,
        hex_dump_sets=evidence.build_hex_dump_sets(proof_groups),
        environment=describe_environment(run_summary),
        run_details=messages.list_run_details(run_summary),
        format_cell_label=lambda server, cell: format_cell_label(header, server, cell),
    )
    # With character references the page is pure ASCII, and so independent of the output encoding.
    return sanitize_text(page).encode("ascii", "xmlcharrefreplace").decode() + "\n"
