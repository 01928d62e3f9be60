"""The records of `records.jsonl`, and their JSON encoding.

A field's key on disk is its `field(name=...)`, or else its own name, and keys are written in the order of the fields.
The keys belong to the run format: give a field an explicit `name` before renaming it.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import LoadHostRecord, SliceTimingRecord

Number = int | float  # unlike `float`, decodes 1 as 1, so that it is encoded again as it was
ProofStatus = Literal["pass", "fail", "unknown"]
ProofPhase = Literal["before", "after"]  # relative to the measuring
CpuIds = list[int | str]  # CPU numbers, or "HOST:NUMBER" on a load host


def combine_proof_statuses(statuses: Iterable[str]) -> ProofStatus:
    """Return `fail` if any of `statuses` is, else `pass` if all are, else `unknown`."""
    distinct = set(statuses)
    return "fail" if "fail" in distinct else "pass" if distinct <= {"pass"} else "unknown"


class ControlProof(Struct):
    """The outcome of one control's proof: the fact `CONTROL_proof`.

    An outside control may set that fact itself, so `level` and `evidence` can be any JSON value.
    """

    level: Any
    status: str  # anything but `pass` and `fail` counts as `unknown`
    evidence: Any
    details: dict[str, Any]


class RawSamples(Struct, omit_defaults=True, gc=False):
    """The slices of one instance in one cell of one block."""

    event_counts: list[Number] = field(name="counts")  # one for each slice
    slice_seconds: list[Number] = field(name="seconds")
    error_count: Number = field(name="errors")
    latency_histogram: dict[int, int] = field(name="latency")  # event counts by logarithmic bucket
    counters: dict[str, Number]  # totals of the server and the client, such as `pages_read` and `client_cpu`
    commands: dict[str, list[str]] | None = None  # of "server" and "client"; only in a cell's first block


class CellSamples(Struct):
    """The samples of one cell in one block."""

    cell_id: str = field(name="cell")
    timing: SliceTimingRecord = field(name="pace")  # for the cell's next block
    host_cpu_seconds: dict[str, Number] = field(name="host_cpu")  # busy, stolen, capacity, and labkit's own: "ours"
    samples: dict[str, RawSamples] = field(name="visits")  # by variant in a record, and by instance in a message


class _BaseRecord(Struct, tag_field="kind", omit_defaults=True):
    pass


class InputsRecord(_BaseRecord, tag="inputs"):
    """The digests of the user's files that the run reads."""

    digests: dict[str, str] = field(name="sha256")  # by path


class ProvisionedRecord(_BaseRecord, tag="provisioned"):
    """A group's instances are ready on the first machine."""

    server: str
    seconds: Number  # that provisioning took
    host: dict[str, Any]
    tool_versions: dict[str, str] = field(name="tools")


class EmulatedRecord(_BaseRecord, tag="emulated"):
    """The CPU of `machine` is emulated."""

    server: str
    machine: str


class ProofsRecord(_BaseRecord, tag="proofs"):
    """The proofs of one variant in one phase. The optional fields are those of `BlockRecord`."""

    server: str
    variant: str
    phase: ProofPhase
    version: str  # of the server, or of the kernel if the run has no server
    proofs: dict[str, ControlProof]  # by control; empty for a kernel with no server and no control
    repetition: int | None = field(default=None, name="lap")
    position: tuple[int, int] | None = field(default=None, name="place")
    boot_ids: dict[str, str] | None = None

    @property
    def status(self) -> ProofStatus:
        return combine_proof_statuses(proof.status for proof in self.proofs.values())

    @property
    def completes_variant(self) -> bool:
        """Whether every proof passed after the measuring, which confirms the variant's blocks up to this record."""
        return self.phase == "after" and self.status == "pass"


class ConfigurationRecord(_BaseRecord, tag="configuration"):
    """The configuration that the server of `variant` started with. Only runs that need it have these records."""

    server: str
    variant: str
    variables: dict[str, str]  # global variables, by name
    ignored_options: list[str]  # those of a `settings_file` that this server does not have


class BlockRecord(_BaseRecord, tag="block", kw_only=True):
    """One measured block."""

    server: str
    layout: dict[str, CpuIds]  # of "server" and "client"
    load_host: LoadHostRecord | None = None
    restart_seconds: Number
    load_seconds: Number
    cells: list[CellSamples]
    seconds: Number  # the whole block, as the controller timed it
    machine: str | None = None
    repetition: int | None = field(default=None, name="lap")  # only in a run with several host configurations
    position: tuple[int, int] | None = field(default=None, name="place")  # the group's SequencePosition, likewise
    boot_ids: dict[str, str] | None = None  # by machine; only in a run with host-wide controls
    concurrent_run_count: int | None = field(default=None, name="other_runs")  # other labkit runs on the machine
    # Throughput intervals use analysis/pooled_variance.py if this is set in all of a server's blocks.
    pools_variance: bool = False
    pilot_seconds: Number = 0  # of the pilot blocks since the previous block, which have no record


class SkipRecord(_BaseRecord, tag="skip"):
    """The host cannot run `variant`."""

    server: str
    variant: str
    reason: str


class FailureRecord(_BaseRecord, tag="failure", kw_only=True):
    """A failure of a whole group, of one variant, or of one variant in one cell."""

    server: str
    variant: str | None  # None if the whole group failed
    cell_id: str | None = field(default=None, name="cell")  # None if the variant failed in every cell
    reason: str


class ResumedRecord(_BaseRecord, tag="resumed"):
    """The records that follow were written by `--resume`."""


class FinishedRecord(_BaseRecord, tag="finished"):
    """The run ended without being interrupted."""


RunRecord = (
    InputsRecord
    | ProvisionedRecord
    | EmulatedRecord
    | ProofsRecord
    | ConfigurationRecord
    | BlockRecord
    | SkipRecord
    | FailureRecord
    | ResumedRecord
    | FinishedRecord
)

_DECODER: msgspec.json.Decoder[RunRecord] = msgspec.json.Decoder(RunRecord)


def encode_record(record: RunRecord) -> str:
    """Return `record` as one line of ASCII JSON, without the newline."""
    # msgspec's own encoder formats floats differently, and rejects the lone surrogates of undecodable log text.
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":"))


def decode_record(line: bytes) -> RunRecord:
    """Parse `line`. Raise msgspec.ValidationError if it is JSON but no record, and another ValueError if not JSON."""
    try:
        return _DECODER.decode(line)
    except ValueError:
        # The json module also accepts the NaN and the lone surrogates that `encode_record` can write.
        record: RunRecord = msgspec.convert(json.loads(line), RunRecord, str_keys=True)
        return record
