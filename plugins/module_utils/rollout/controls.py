"""The controls that take part in a rollout on one host."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from ..controls.audit.control import AuditControl
from ..controls.auth.control import AuthControl
from ..controls.encryption.control import EncryptionControl
from ..controls.hardening.control import HardeningControl
from ..controls.tls.control import TlsControl
from ..errors import TargetError
from ..managed.control import ManagedControl, Settings
from ..server import Server
from ..system.files import read_text_or_empty, write_atomic

# In the order of their changes to accounts.
CONTROL_TYPES = {
    control.name: control for control in (TlsControl, HardeningControl, EncryptionControl, AuditControl, AuthControl)
}


class ControlSet:
    """The controls of `request`, and those whose options an earlier play staged.

    `predicted` has the requests of the earlier roles of a play in check mode, which stored nothing.
    """

    def __init__(self, server: Server, request: Mapping[str, Settings], predicted: Mapping[str, Settings]) -> None:
        self._server = server
        self._stored: dict[str, Settings] = json.loads(read_text_or_empty(get_requests_path(server)) or "{}")
        self._settings, self._play_requests = {**self._stored, **request}, {**predicted, **request}
        self.requested = [self._build_control(name) for name in CONTROL_TYPES if name in request]

    def list_changed_controls(self, changed_file_names: Collection[str]) -> list[str]:
        return [name for name, control in CONTROL_TYPES.items() if set(control.option_files) & set(changed_file_names)]

    def require_known_settings(self, changed_file_names: Collection[str]) -> None:
        """Raise TargetError if one of `changed_file_names` belongs to a control that cannot be checked or verified."""
        known_names = {*self._settings, *self._play_requests}
        if names := [name for name in self.list_changed_controls(changed_file_names) if name not in known_names]:
            raise TargetError(
                f"a restart would apply staged options of {', '.join(names)} that have had no preflight; "
                "nothing was changed",
                remedy="run that role again first",
            )

    def list_with_pending(self, changed_file_names: Collection[str]) -> list[ManagedControl]:
        """Return the requested controls, and the others that own one of `changed_file_names`."""
        names = set(self.list_changed_controls(changed_file_names)) & self._stored.keys()
        pending_names = names - {control.name for control in self.requested}
        return [*self.requested, *(self._build_control(name) for name in CONTROL_TYPES if name in pending_names)]

    def store_requests(self) -> None:
        """Save the requested settings, so that whichever play restarts the server can check and verify them."""
        requests = {control.name: control.build_stored_settings() for control in self.requested}
        if requests:
            write_atomic(
                get_requests_path(self._server),
                json.dumps({**self._stored, **requests}, indent=1, sort_keys=True),
                fsync=True,
            )

    def _build_control(self, name: str) -> ManagedControl:
        return CONTROL_TYPES[name](self._server, self._settings[name], self._play_requests)


def get_requests_path(server: Server) -> Path:
    return server.home / "requests.json"
