"""Reaches existing servers: one through a direct connection, or those of an inventory through a read-only playbook."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from labkit.errors import BadInputError, LabkitError
lazy from labkit.executor.playbook import run_query_playbook
lazy from labkit.vm.scratch import are_guest_inventories


class ServerMessage[T](msgspec.Struct, frozen=True):
    """What the playbook of `query_inventories` sends for each host."""

    machine: str
    server: T


def resolve_login(
    options: Mapping[str, str | None], defaults_file: Path | None, prompt_password: Callable[[], str]
) -> ClientLogin:
    """Return the login that `options` and the option files select, prompting for its password if they ask for that."""
    try:
        login = ClientLogin.from_options(options, defaults_file)
    except (TargetError, OSError) as error:
        raise BadInputError(str(error)) from None
    return replace(login, password=prompt_password()) if login.password is None else login


def query_inventories[T](
    playbook: str, inventories: Sequence[Path], variable: str, request: Mapping[str, Any], record_type: type[T]
) -> tuple[dict[str, T], dict[str, str]]:
    """Run `playbook` with `request` as `variable`, on the hosts that its key `hosts` selects.

    Return the record that each host sent, and the error of each that failed.
    """
    collector = _RecordCollector[T]()
    error = run_query_playbook(
        playbook,
        inventories,
        ServerMessage[record_type],  # type: ignore[valid-type]
        collector.on_message,
        collector,
        variables={variable: request},
        use_mitogen=are_guest_inventories(inventories),
    )
    if error:
        raise LabkitError(error)
    if not collector.records and not collector.errors:
        raise BadInputError(f"no host of {', '.join(map(str, inventories))} matches {request['hosts']!r}")
    return collector.records, collector.errors


class _RecordCollector[T]:
    """A `PlaybookListener` that keeps each host's record, or else the reason for its failure."""

    def __init__(self) -> None:
        self.records: dict[str, T] = {}
        self.errors: dict[str, str] = {}

    def on_task_start(self, name: str) -> None:
        pass

    def on_host_failure(self, host: str, reason: str) -> None:
        self.errors[host] = reason

    def on_message(self, message: ServerMessage[T]) -> None:
        self.records[message.machine] = message.server
