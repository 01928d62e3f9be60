"""The rule `version.vulnerabilities`. It is the only one that runs on the controller, which has the CVE store."""

from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import AuditRecord
from ansible_collections.labkit.lab.plugins.module_utils.audit.rule import FindingRecord, RuleMetadata, format_name_list
from ansible_collections.labkit.lab.plugins.module_utils.audit.rules.version import (
    HIDDEN_VERSION_MESSAGE,
    is_past_end_of_life,
)
from labkit.cve import CveMatch, Store, query
from labkit.errors import BadInputError

RULE = RuleMetadata("version.vulnerabilities", "high", "Upgrade to the newest release of the series.", None)


def check_vulnerabilities(server: AuditRecord, store: Store | None) -> FindingRecord:
    """Return the finding for the version of `server`. It is unknown if `store` cannot cover that version."""
    coverage = store.coverage() if store else None
    if store is None or coverage is None or coverage.date is None:
        return RULE.build_finding("unknown", "there is no vulnerability store; `labkit cve update` makes one")
    try:
        matches = store.match_server(
            server["flavour"], server["version"], distribution_build=server["distribution_build"]
        )
    except BadInputError as error:
        return RULE.build_finding("unknown", str(error))
    coverage_note = (
        f"the store is of {coverage.date:%Y-%m-%d}, and {coverage.not_assessed:,} of its {coverage.records:,} "
        "records are not assessed"
    )
    if not matches and not store.match_query(query.parse_query(server["flavour"])):
        return RULE.build_finding(
            "unknown", f"the store has no record of any version of {server['flavour']}; {coverage_note}"
        )
    if not matches and not server["has_unmodified_version"]:
        return RULE.build_finding("unknown", HIDDEN_VERSION_MESSAGE)
    if not matches and is_past_end_of_life(server["flavour"], server["version"]):
        return RULE.build_finding(
            "unknown", f"no record matches, but records leave out a series that has ended; {coverage_note}"
        )
    if not matches:
        return RULE.build_finding("pass", f"no record matches this version; {coverage_note}")
    certain = tuple(_format_match(match) for match in matches if match.is_certain)
    possible = tuple(_format_match(match) for match in matches if not match.is_certain)
    parts = [f"affected by {format_name_list(certain)}"] if certain else []
    if possible:
        uncertainty = next(match.caveats[-1] for match in matches if not match.is_certain)
        parts.append(f"may be affected by {format_name_list(possible)} ({uncertainty})")
    subjects = (f"{_format_match(match)}: {match.status}" for match in matches)
    return RULE.build_finding("fail" if certain else "unknown", "; ".join([*parts, coverage_note]), subjects)


def _format_match(match: CveMatch) -> str:
    return f"{match.cve.id} ({match.cve.score.value})" if match.cve.score else match.cve.id
