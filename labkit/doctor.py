"""`labkit doctor`: checks the prerequisites of this machine, or of each machine of an inventory."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from tabulate import tabulate

from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.registry import FLAVOURS
from ansible_collections.labkit.lab.plugins.module_utils.prerequisites import PrerequisiteResult
from labkit.errors import BadInputError, LabkitError
from labkit.executor.playbook import run_query_playbook
from labkit.formatting import format_gibibytes, sanitize_text
from labkit.vm import prerequisites
from labkit.vm.scratch import are_guest_inventories

_ALWAYS_REQUIRED = ("ansible", "root", "cache", "pymysql")
_NEEDED_FOR = {
    **dict.fromkeys(_ALWAYS_REQUIRED, "everything"),
    **{flavour: f"servers: {flavour}" for flavour in FLAVOURS},
    "sysbench": "OLTP, sql and lua",
    "mysqlclient": "driver: mysqlclient",
    "php": "driver: php-*",
    "lmbench": "syscalls",
    "openssl": "tls",
    "namespaces": "auth",
    "link": "link",
    "qemu": "--vm",
    "mmdebstrap": "--vm debian*",
    "kvm": "figures from --vm",
}


class DoctorMessage(msgspec.Struct, frozen=True):
    """What playbooks/internal_doctor.yml sends for each machine."""

    machine: str
    host: dict[str, Any]
    findings: list[PrerequisiteResult]


@dataclass(frozen=True)
class MachineDiagnosis:
    """The prerequisites of one machine. The field names are keys of `labkit doctor --format json`."""

    name: str
    findings: list[PrerequisiteResult]
    host: dict[str, Any] = field(default_factory=dict)  # empty if the playbook failed on the machine

    @property
    def can_run(self) -> bool:
        """Whether the machine can run a matrix, which takes sysbench and at least one server flavour."""
        missing = {finding.name for finding in self.findings if finding.status == "missing"}
        return missing.isdisjoint([*_ALWAYS_REQUIRED, "sysbench"]) and not missing.issuperset(FLAVOURS)


class _DiagnosisCollector:
    """A `PlaybookListener` that builds each machine's diagnosis from its message, or else from its failure."""

    def __init__(self, inventories: Sequence[Path]) -> None:
        self.diagnoses: list[MachineDiagnosis] = []
        self._inventories = inventories

    def on_task_start(self, name: str) -> None:
        pass

    def on_host_failure(self, host: str, reason: str) -> None:
        options = [f"--inventory={path}" for path in self._inventories]
        fix = f"{shlex.join(['ansible', *options, host, '-m', 'ping'])}  # this must pass, with Python 3.9 or later"
        self.diagnoses.append(MachineDiagnosis(host, [PrerequisiteResult("ansible", "missing", reason, fix)]))

    def on_message(self, message: DoctorMessage) -> None:
        findings = list(message.findings)
        if not self._inventories:
            findings += [prerequisites.check_boot_tools(), prerequisites.check_build_tools(), prerequisites.check_kvm()]
        self.diagnoses.append(MachineDiagnosis(message.machine, findings, message.host))


def diagnose_machines(inventories: Sequence[Path]) -> list[MachineDiagnosis]:
    """Return the diagnosis of each machine of `inventories`, sorted by name, or of this machine if there are none."""
    collector = _DiagnosisCollector(inventories)
    error = run_query_playbook(
        "internal_doctor.yml",
        inventories,
        DoctorMessage,
        collector.on_message,
        collector,
        use_mitogen=are_guest_inventories(inventories),
    )
    if error:
        raise LabkitError(error)
    if not collector.diagnoses:
        raise BadInputError(
            f"Ansible found no machine in {', '.join(map(str, inventories))}",
            remedy="`ansible-inventory --graph -i FILE` shows why",
        )
    return sorted(collector.diagnoses, key=lambda diagnosis: diagnosis.name)


def format_diagnosis(diagnosis: MachineDiagnosis) -> str:
    host, findings = diagnosis.host, diagnosis.findings
    host_summary = f": {host['system']}, {host['cpus']} CPUs, {format_gibibytes(host['memory_bytes'])}" if host else ""
    rows = [[finding.name, _NEEDED_FOR.get(finding.name, ""), finding.status, finding.detail] for finding in findings]
    lines = [
        diagnosis.name + host_summary,
        tabulate(rows, ("what", "needed for", "status", "found"), disable_numparse=True),
        *(f"For {finding.name}: {finding.fix}" for finding in findings if finding.fix),
        f"{diagnosis.name} {'can' if diagnosis.can_run else 'cannot'} run a matrix.",
    ]
    return sanitize_text("\n".join(lines))
