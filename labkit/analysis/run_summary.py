"""A run directory's records, aggregated by subject. Every report is computed from this summary."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, assert_never

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import SliceTimingRecord
from labkit.analysis.equal_work import describe_unequal_work
from labkit.analysis.host_agreement import SamplesByHost
from labkit.analysis.samples import SampleTable
from labkit.errors import BadInputError
from labkit.results.labels import format_workload_label
from labkit.results.model import SkippedVariant
from labkit.results.records import (
    BlockRecord,
    ConfigurationRecord,
    CpuIds,
    EmulatedRecord,
    FailureRecord,
    FinishedRecord,
    InputsRecord,
    ProofsRecord,
    ProofStatus,
    ProvisionedRecord,
    ResumedRecord,
    RunRecord,
    SkipRecord,
    combine_proof_statuses,
)
from labkit.results.run_directory import RunDirectory


@dataclass(frozen=True)
class ProofResult:
    """One control's proof on one variant. The field names are keys of the JSON report."""

    server: str
    variant: str
    control: str
    level: str
    phase: str
    status: str
    evidence: str
    details: dict[str, Any]


@dataclass(frozen=True)
class RunFailure:
    """A failure that left a variant or a group without a result. The field names are keys of the JSON report."""

    server: str
    variant: str | None  # None if the whole group failed
    reason: str


@dataclass
class CellConditions:
    """The conditions under which one server's cell was measured."""

    timing: SliceTimingRecord  # of the cell's last block
    host_cpu_seconds: dict[str, float] = field(
        default_factory=lambda: defaultdict(float)
    )  # seconds, summed over its blocks


class RunSummary:
    """The header of `run`, and its samples, proofs, failures and environment."""

    def __init__(self, run: RunDirectory) -> None:
        self.header = run.read_header().redact_secrets()  # the labkit that wrote it may have known fewer secret options
        self.baseline = self.header.variants[0].name
        self._variants = {variant.name: variant for variant in self.header.variants}
        self.sample_tables = {server: SampleTable(self.baseline) for server in self.header.servers}
        self.samples_by_host = SamplesByHost(self.header)
        self.conditions: dict[tuple[str, str], CellConditions] = {}  # by server and cell id
        self.skipped = list(self.header.skipped)
        self.proofs: list[ProofResult] = []
        self.failures: list[RunFailure] = []
        self.versions: dict[str, str] = {}  # by server or tool
        self.started_servers: set[str] = set()  # those of the header on which a variant reached its proofs
        self.configurations: dict[tuple[str, str], ConfigurationRecord] = {}  # by server and variant
        self.work_notes: list[str] = []  # on servers that read different numbers of rows for the same workload
        self.host: dict[str, Any] = {}
        self.load_host: dict[str, Any] = {}
        self.emulated = bool(self.header.guest and self.header.guest["emulated"])
        self.layout: dict[str, CpuIds] = {}  # of "server" and "client"
        self.seconds = {"provision": 0.0, "measure": 0.0, "under_load": 0.0}
        self.concurrent_block_count = 0  # blocks measured while another labkit run was using the machine
        self.finished = False
        self._without_controls: set[tuple[str, str]] = set()  # server and variant: a kernel with nothing to prove
        for number, record in enumerate(run.read_records(), 1):
            try:
                self._add_record(record)
            except (LookupError, OverflowError) as error:  # such as a server that the header lacks
                raise BadInputError(f"{run.path}: record {number} is not one that labkit wrote ({error!r})") from None
        self._discard_unequal_work()

    def get_proof_status(self, server: str, variant: str) -> ProofStatus:
        """Return the combined status of all proofs of `variant` on `server`, or `unknown` if none was recorded.

        The proofs after the measuring are not required: a later crash does not invalidate finished blocks.
        """
        if (server, variant) in self._without_controls:
            return "pass"
        statuses = [proof.status for proof in self.proofs if (proof.server, proof.variant) == (server, variant)]
        return combine_proof_statuses(statuses) if statuses else "unknown"

    def get_server_name(self, server: str, variant: str) -> str:
        """Return the server that `variant` names or, if variants name none, `server`."""
        return self._variants.get(variant, self.header.variants[0]).server or server

    def _add_record(self, record: RunRecord) -> None:
        match record:
            case BlockRecord():
                self._add_block(record)
            case ProofsRecord():
                self._add_proofs(record)
            case ConfigurationRecord():
                self.configurations[record.server, record.variant] = record
            case FailureRecord():
                self.failures.append(RunFailure(record.server, record.variant, record.reason))
            case SkipRecord():
                self.skipped.append(SkippedVariant(record.server, record.variant, record.reason))
            case ProvisionedRecord():
                self.seconds["provision"] += record.seconds
                self.host = record.host
                self.versions |= record.tool_versions
                self.emulated |= bool(record.host.get("emulated"))
            case EmulatedRecord():
                self.emulated = True  # one such host among several is enough, since their blocks are pooled
            case ResumedRecord():
                self._clear_retried_errors()
                self.finished = False
            case FinishedRecord():
                self.finished = True
            case InputsRecord():
                pass  # only --resume reads it
            case _:
                assert_never(record)

    def _add_proofs(self, record: ProofsRecord) -> None:
        server, variant = record.server, record.variant
        self.started_servers.add(server)
        self.versions[self.get_server_name(server, variant)] = record.version
        if not record.proofs:
            self._without_controls.add((server, variant))
        self.proofs += [
            ProofResult(
                server, variant, control, proof.level, record.phase, proof.status, proof.evidence, proof.details
            )
            for control, proof in record.proofs.items()
        ]

    def _add_block(self, block: BlockRecord) -> None:
        self.sample_tables[block.server].add_block(block)
        self.samples_by_host.add_block(block)
        if block.load_host or not self.load_host:  # a block of system calls never has a load host
            self.layout = block.layout
        if load_host := block.load_host:
            self.load_host = {"name": load_host["name"], **load_host["host"]}
            self.versions |= load_host["tools"]
            self.emulated |= bool(self.load_host.get("emulated"))
        self.concurrent_block_count += bool(block.concurrent_run_count)
        self.seconds["measure"] += block.seconds
        self.seconds["under_load"] += block.load_seconds
        for cell in block.cells:
            conditions = self.conditions.setdefault((block.server, cell.cell_id), CellConditions(cell.timing))
            conditions.timing = cell.timing
            for name, seconds in cell.host_cpu_seconds.items():
                conditions.host_cpu_seconds[name] += seconds

    def _clear_retried_errors(self) -> None:
        """Forget the failures, run-time skips and unknown proofs, which --resume retries. A failed proof is final."""
        self.failures.clear()
        self.skipped = list(self.header.skipped)
        self.proofs = [proof for proof in self.proofs if proof.status != "unknown"]

    def _discard_unequal_work(self) -> None:
        """Replace with a failure the samples of each variant and cell whose work per event is not its reference's.

        The reference is the first variant on the same server. Another server's query plans are part of its cost.
        """
        first_variants = {variant.server: variant for variant in reversed(self.header.variants)}
        for server, samples in self.sample_tables.items():
            for cell, variant in itertools.product(self.header.cells, self.header.variants[1:]):
                is_first = variant is first_variants[variant.server]
                reference = self.baseline if is_first else first_variants[variant.server].name
                if not (difference := describe_unequal_work(samples, cell, variant.name, reference)):
                    continue
                label = format_workload_label(self.header.cells, cell)
                if is_first:
                    self.work_notes.append(
                        f"{variant.name} in {label}: {difference}. The servers plan or count their work differently."
                    )
                    continue
                samples.discard_samples(cell, variant.name)
                self.samples_by_host.discard_samples(server, cell, variant.name)
                reason = (
                    f"in {label}, {difference}. "
                    "They did not do the same work, so there is no number; compare their query plans and data"
                )
                self.failures.append(RunFailure(server, variant.name, reason))
