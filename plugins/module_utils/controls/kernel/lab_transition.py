"""Changes a host's security modules for a lab, and restores their original state afterwards."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from ...lsm import apparmor, boot_loader, selinux_policy
from ...lsm.state import LsmState, StateFact
from ...system.files import read_text_or_empty, write_atomic
from .transition import Transition

_RATE_LIMIT_FILE = Path("/proc/sys/kernel/printk_ratelimit")
_RECORD_FILE = Path("/var/lib/labkit-kernel/found.json")


class _StoredState(TypedDict):
    """The format of found.json. Released versions have left such files on hosts, so its keys must not change."""

    state: StateFact
    arguments: list[str]
    boot_file: str
    mode_at_boot: str
    policy_module: str
    rate_limit: str


@dataclass(frozen=True)
class OriginalState:
    """A host's security configuration before labkit changed it."""

    state: LsmState
    boot_arguments: list[str]  # the boot loader's security arguments
    boot_drop_in: str  # the content of labkit's drop-in file for the boot loader
    mode_at_boot: str
    policy_module: str  # the source of labkit's SELinux policy module
    rate_limit: str  # the content of _RATE_LIMIT_FILE

    @classmethod
    def from_host(cls) -> OriginalState:
        loader = boot_loader.detect_boot_loader()
        boot_settings = (loader.read_arguments(), loader.read_drop_in()) if loader else ([], "")
        return cls(
            LsmState.from_running_kernel(),
            *boot_settings,
            selinux_policy.read_mode_at_boot(),
            selinux_policy.read_installed_module(),
            read_text_or_empty(_RATE_LIMIT_FILE),
        )

    @classmethod
    def load_record(cls) -> OriginalState | None:
        """Return the state that `save_record` saved on this host, or None if there is no record."""
        if not _RECORD_FILE.exists():
            return None
        stored: _StoredState = json.loads(_RECORD_FILE.read_text())
        return cls(
            LsmState.from_fact(stored["state"]),
            stored["arguments"],
            stored["boot_file"],
            stored["mode_at_boot"],
            stored["policy_module"],
            stored["rate_limit"],
        )

    def save_record(self) -> None:
        stored: _StoredState = {
            "state": self.state.to_fact(),
            "arguments": self.boot_arguments,
            "boot_file": self.boot_drop_in,
            "mode_at_boot": self.mode_at_boot,
            "policy_module": self.policy_module,
            "rate_limit": self.rate_limit,
        }
        _RECORD_FILE.parent.mkdir(mode=0o755, exist_ok=True)
        write_atomic(_RECORD_FILE, json.dumps(stored, indent=1), 0o644, fsync=True)


def _remove_record() -> None:
    _RECORD_FILE.unlink()
    _RECORD_FILE.parent.rmdir()


class LabTransition(Transition):
    """A transition for a lab. The rules that only a lab needs last until the next boot."""

    def list_required_programs(self) -> list[str]:
        return [*super().list_required_programs(), *(["apparmor_parser", "aa-exec"] if self._needs_profile() else [])]

    def prepare_host(self) -> None:
        if self.desired_state.has_policy:
            self.set_policy_module(self.arguments["policy"])

    def confine_server(self) -> None:
        if self.desired_state.has_policy and not selinux_policy.has_lab_rules():
            self.run_step("enable the policy's rules for labs", lambda: selinux_policy.set_lab_rules(True))
        if self._needs_profile() and not apparmor.is_profile_loaded(apparmor.LAB_PROFILE):
            profile = apparmor.render_lab_profile(self.arguments["profile"], Path(self.arguments["cache_dir"]))
            self.run_step(f"load the AppArmor profile {apparmor.LAB_PROFILE}", lambda: apparmor.load_profile(profile))
        # Without auditd, denials go to the kernel's log, which would drop all but ten in five seconds.
        if (self.desired_state.has_policy or self._needs_profile()) and int(_RATE_LIMIT_FILE.read_text()):
            self.run_step("disable the kernel log's rate limit", lambda: _RATE_LIMIT_FILE.write_text("0"))

    def _needs_profile(self) -> bool:
        return "apparmor" in (self.arguments["lsm"] or ())


class RestoreTransition(Transition):
    """A transition back to the `original` state. Packages stay installed, and files stay labelled."""

    def __init__(self, original: OriginalState, arguments: Mapping[str, Any], check_mode: bool) -> None:
        super().__init__(original.state, arguments, check_mode)
        self._original = original

    def persist_state(self) -> None:
        original, loader = self._original, boot_loader.detect_boot_loader()
        if loader and (loader.read_arguments(), loader.read_drop_in()) != (
            original.boot_arguments,
            original.boot_drop_in,
        ):
            self.run_step(
                "restore the boot arguments",
                lambda: loader.restore_arguments(original.boot_arguments, original.boot_drop_in),
            )
        if original.mode_at_boot:
            self.set_mode_at_boot(original.mode_at_boot)
        elif selinux_policy.read_mode_at_boot() and "selinux" not in original.state.stack:
            self.set_mode_at_boot("permissive")  # the package's default
        if selinux_policy.has_lab_rules():
            self.run_step("disable the policy's rules for labs", lambda: selinux_policy.set_lab_rules(False))
        self.set_policy_module(original.policy_module)
        if "apparmor" in LsmState.from_running_kernel().stack and apparmor.is_profile_loaded(apparmor.LAB_PROFILE):
            self.run_step(
                f"unload the AppArmor profile {apparmor.LAB_PROFILE}",
                lambda: apparmor.unload_profile(apparmor.LAB_PROFILE),
            )
        if _RATE_LIMIT_FILE.read_text() != original.rate_limit:
            self.run_step(
                "restore the kernel log's rate limit", lambda: _RATE_LIMIT_FILE.write_text(original.rate_limit)
            )
        self.run_step("remove the record of the host's original state", _remove_record)
