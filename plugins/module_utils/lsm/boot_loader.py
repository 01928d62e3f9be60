"""Reads and sets the security arguments of the next boot. All other kernel arguments are left unchanged."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import TargetError
from ..system.files import read_text_or_empty, write_atomic
from ..system.processes import run_command
from .state import SECURITY_ARGUMENT_NAMES, filter_security_arguments

_DROP_IN = Path("/etc/default/grub.d/zz-labkit.cfg")
_GRUB_CONFIG = Path("/boot/grub/grub.cfg")
# The recovery entries do not get the new arguments, so the host can still be booted with them.
_DROP_IN_TEMPLATE = """# Written by labkit. To undo it, remove this file and run update-grub.
labkit_strip() {{ printf ' %s' "$1" | sed -E 's/[[:space:]]({names})=[^[:space:]]*//g; s/^ //'; }}
GRUB_CMDLINE_LINUX=$(labkit_strip "$GRUB_CMDLINE_LINUX")
GRUB_CMDLINE_LINUX_DEFAULT="$(labkit_strip "$GRUB_CMDLINE_LINUX_DEFAULT") {arguments}"
"""


class Grubby:
    """The boot loader interface of the RHEL family. It uses no drop-in file."""

    def read_arguments(self) -> list[str]:
        matches = re.findall(r'^args="(.*)"', run_command(["grubby", "--info=DEFAULT"]), re.MULTILINE)
        return filter_security_arguments(" ".join(matches).split())

    def read_drop_in(self) -> str:
        return ""

    def set_arguments(self, arguments: Sequence[str]) -> None:
        run_command(["grubby", "--update-kernel=ALL", f"--remove-args={' '.join(SECURITY_ARGUMENT_NAMES)}"])
        if arguments:
            run_command(["grubby", "--update-kernel=ALL", f"--args={' '.join(arguments)}"])

    def restore_arguments(self, arguments: Sequence[str], _drop_in: str) -> None:
        if self.read_arguments() != arguments:
            self.set_arguments(arguments)


class UpdateGrub:
    """The boot loader interface of the Debian family: a drop-in file that update-grub reads."""

    def read_arguments(self) -> list[str]:
        """Return the security arguments of the first menu entry."""
        entries = re.findall(r"^\s*linux\s.*", read_text_or_empty(_GRUB_CONFIG), re.MULTILINE)
        return filter_security_arguments("".join(entries[:1]).split())

    def read_drop_in(self) -> str:
        return read_text_or_empty(_DROP_IN)

    def set_arguments(self, arguments: Sequence[str]) -> None:
        original = self.read_arguments(), self.read_drop_in()
        self.restore_arguments(
            arguments, _DROP_IN_TEMPLATE.format(names="|".join(SECURITY_ARGUMENT_NAMES), arguments=" ".join(arguments))
        )
        if self.read_arguments() != arguments:
            self.restore_arguments(*original)
            raise TargetError(f"update-grub does not take its arguments from {_DROP_IN}, so the change was rolled back")

    def restore_arguments(self, arguments: Sequence[str], drop_in: str) -> None:
        """Write `drop_in`, or remove the file if it is empty, and run update-grub unless the menu has `arguments`."""
        if drop_in:
            _DROP_IN.parent.mkdir(exist_ok=True)
            write_atomic(_DROP_IN, drop_in, 0o644, fsync=True)
        else:
            _DROP_IN.unlink(missing_ok=True)
        if self.read_arguments() != arguments:
            run_command(["update-grub"])


def detect_boot_loader() -> Grubby | UpdateGrub | None:
    """Return the host's boot loader interface, or None if it has neither grubby nor update-grub."""
    if shutil.which("grubby"):
        return Grubby()
    return UpdateGrub() if shutil.which("update-grub") and _GRUB_CONFIG.exists() else None
