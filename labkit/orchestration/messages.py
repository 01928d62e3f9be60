"""The callback messages that the benchmark playbooks send during a run. Keys that are not declared are ignored."""

from typing import Any

import msgspec
from msgspec import Struct, field

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import FailedInstance, LoadHostRecord
from labkit.errors import LabkitError
from labkit.executor.callback_server import CallbackMessage
from labkit.results.records import CellSamples, ControlProof, CpuIds, Number


class MeasuredBlock(Struct):
    """The decoded `BlockResult` of the module benchmark_block. Its samples are keyed by instance."""

    layout: dict[str, CpuIds]
    restart_seconds: Number
    load_seconds: Number
    cells: list[CellSamples]
    load_host: LoadHostRecord | None = None


class _TaggedMessage(Struct, tag_field="kind"):
    machine: str  # the inventory host that the message is about


class ProofsMessage(_TaggedMessage, tag="proofs"):
    """The proofs of one instance, before or after the measuring."""

    version: str  # of the server, or of the kernel if there is no `instance`
    proofs: dict[str, ControlProof]  # by control
    instance: str | None = None  # None in a run with no server, where the machine itself is proven


class ConfigurationMessage(_TaggedMessage, tag="configuration"):
    """The result of the module lab_instance_info for one instance."""

    instance: str
    variables: dict[str, str]
    ignored_options: list[str]


class ReadyMessage(_TaggedMessage, tag="ready"):
    """The machine has provisioned and proven its instances, and waits for its first block job."""

    host: dict[str, Any]
    tool_versions: dict[str, str] = field(name="tools")


class MeasuredMessage(_TaggedMessage, tag="measured"):
    """The outcome of the machine's last block job: either `block` or `failed_instance`."""

    block: MeasuredBlock | None = None
    failed_instance: FailedInstance | None = None


class HostConfiguredMessage(Struct):
    """internal_configure_hosts.yml has applied a host configuration to `machine`."""

    machine: str
    boot_id: str


BenchmarkMessage = ProofsMessage | ConfigurationMessage | ReadyMessage | MeasuredMessage


def decode_benchmark_message(message: CallbackMessage) -> BenchmarkMessage:
    decoded: BenchmarkMessage = _convert_message(message, BenchmarkMessage)
    return decoded


def decode_host_configured_message(message: CallbackMessage) -> HostConfiguredMessage:
    decoded: HostConfiguredMessage = _convert_message(message, HostConfiguredMessage)
    return decoded


def _convert_message(message: CallbackMessage, message_type: Any) -> Any:
    try:
        return msgspec.convert(message, message_type, str_keys=True)
    except msgspec.ValidationError as error:
        kind, machine = message.get("kind", "callback"), message.get("machine")
        raise LabkitError(f"the {kind} message from {machine} is invalid: {error}") from None
