"""An audit's result: the servers, their findings, and which findings fail the audit."""

from collections.abc import Container
from dataclasses import dataclass

from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import RULES, AuditRecord
from ansible_collections.labkit.lab.plugins.module_utils.audit.rule import SEVERITIES
from labkit.audit import vulnerabilities
from labkit.cve import Store

RULE_IDS = (*RULES, vulnerabilities.RULE.id)


@dataclass(frozen=True)
class HostFinding:
    """One rule's finding on one host. The field names are keys of `labkit audit --format json`."""

    id: str
    severity: str
    status: str
    evidence: str
    fix: str
    role: str | None
    level: str | None
    subjects: list[str]
    host: str
    waived: bool


@dataclass(frozen=True)
class AuditedServer:
    """One server's findings. The other fields' names are keys of `labkit audit --format json`."""

    host: str
    flavour: str
    version: str
    account: str
    findings: list[HostFinding]

    @classmethod
    def from_record(cls, host: str, server: AuditRecord, store: Store | None, waivers: Container[str]) -> AuditedServer:
        """Add the vulnerability finding from `store` to those of `server`, and mark the rules in `waivers`."""
        findings = [
            HostFinding(**finding, host=host, waived=finding["id"] in waivers and finding["status"] != "pass")
            for finding in (*server["findings"], vulnerabilities.check_vulnerabilities(server, store))
        ]
        return cls(host, server["flavour"], server["version"], server["account"], findings)


@dataclass(frozen=True)
class AuditResult:
    servers: list[AuditedServer]
    errors: dict[str, str]  # the reason for each host that could not be audited
    fail_on: str = "low"  # the lowest severity that fails the audit
    is_strict: bool = False  # whether an unknown finding counts as a failed one

    @property
    def findings(self) -> list[HostFinding]:
        return [finding for server in self.servers for finding in server.findings]

    def is_failure(self, finding: HostFinding) -> bool:
        """Return whether `finding` fails the audit, given its waiver, `fail_on` and `is_strict`."""
        has_failing_status = finding.status == "fail" or (finding.status == "unknown" and self.is_strict)
        is_severe = SEVERITIES.index(finding.severity) >= SEVERITIES.index(self.fail_on)
        return has_failing_status and is_severe and not finding.waived

    @property
    def has_failed(self) -> bool:
        return bool(self.errors) or any(map(self.is_failure, self.findings))
