"""The interface through which a rollout checks, applies and verifies a control on a managed server."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, ClassVar

from ..preflight.context import Preflight
from ..proofs import Proof
from ..server import Server
from ..sql import Session

Settings = Mapping[str, Any]  # a role's variables without its prefix, as `__ROLE_request` in its vars/main.yml has them


@dataclass(frozen=True)
class Change:
    """One change to a running server."""

    description: str
    apply: Callable[[], object]
    users: tuple[str, ...] = ()  # whose rows in the grant tables a rollback must restore
    creates_account: bool = False
    is_irreversible: bool = False  # so it waits until every server has passed its verification
    is_urgent: bool = False  # so it waits for nothing, and is never rolled back


class ManagedControl:
    """One control at the level in `settings`. `requests` has the level of each control of the play, by name."""

    name: ClassVar[str]
    option_files: ClassVar[tuple[str, ...]]  # the names of its staged files
    # Options that start irreversible work, with the values that postpone it until the rollout is committed.
    postponed_options: ClassVar[Mapping[str, int]] = {}

    def __init__(self, server: Server, settings: Settings, requests: Mapping[str, Settings]) -> None:
        self.server, self.settings, self.requests = server, settings, requests

    @property
    def is_on(self) -> bool:
        return bool(self.settings["level"] != "off")

    @staticmethod
    def list_files(server: Server) -> list[Path]:
        """Return the files, other than its staged ones, that a rollback must restore. They need not exist."""
        return []

    def build_stored_settings(self) -> Settings:
        """Return the settings that a later play needs to check and verify the staged options. They hold no secret."""
        return self.settings

    def check_options(self, preflight: Preflight) -> None:
        """Record what the control's options would break."""

    def check_accounts(self, preflight: Preflight) -> None:
        """Record what `list_changes` would break. Raise TargetError if the settings cannot be applied."""

    def stage_files(self, check_mode: bool) -> list[str]:
        """Create what the server needs at its start besides its options, and describe the changes."""
        return []

    def list_changes(self, admin: Session, pending_controls: frozenset[str] | None) -> list[Change]:
        """Return the changes that can be made now.

        If a restart is pending, `pending_controls` names the controls whose options wait for it. Otherwise it is None.
        """
        return []

    def verify_options(self, proof: Proof, admin: Session) -> None:
        """Probe the behaviour that the control's options and files cause. It precedes the changes to accounts."""

    def verify_live_files(self, proof: Proof, admin: Session) -> None:
        """Probe the files that take effect at once, while the control's options wait for a restart."""

    def verify_accounts(self, proof: Proof, admin: Session) -> None:
        """Probe the behaviour that the reversible changes of `list_changes` cause."""
