"""Computes the state that the `selinux` and `lsm` levels request, and its boot arguments. Does not access the host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ...errors import UnsupportedHostError
from ...lsm.state import DISABLED, ENFORCING, NO_POLICY, PERMANENT_MODULES, PERMISSIVE, LsmState

# The kernel activates only the first of these in its module order.
EXCLUSIVE_MODULES = frozenset({"selinux", "apparmor", "smack"})
_CONFIG_OPTIONS = {"bpf": "BPF_LSM", "lockdown": "SECURITY_LOCKDOWN_LSM", "integrity": "INTEGRITY"}


class KernelConfig:
    """The build configuration of a kernel, parsed from the text `config`."""

    def __init__(self, release: str, config: str) -> None:
        self.release = release
        self._options = dict(re.findall(r'^CONFIG_(\w+)="?([^"\n]*)', config, re.MULTILINE))
        self._order = self._options.get("LSM", "").split(",")

    def has_module(self, module: str) -> bool:
        return self._options.get(_CONFIG_OPTIONS.get(module, f"SECURITY_{module.upper()}")) == "y"

    def get_default_stack(self, without: str = "") -> frozenset[str]:
        """Return the modules that are active with no boot arguments, if the module `without` is disabled."""
        built_modules = [name for name in self._order if self.has_module(name) and name != without]
        displaced = [name for name in built_modules if name in EXCLUSIVE_MODULES][1:]
        return frozenset(built_modules) - PERMANENT_MODULES - set(displaced)

    def get_boot_arguments(self, stack: frozenset[str]) -> list[str]:
        """Return the fewest kernel arguments that boot `stack`, so that a later kernel's defaults can still apply."""
        if stack == self.get_default_stack():
            return []
        # Debian's kernels ignore selinux=0.
        supports_selinux_argument = self._options.get("SECURITY_SELINUX_BOOTPARAM") == "y"
        selinux_arguments = ["selinux=0"] if supports_selinux_argument and "selinux" not in stack else []
        if selinux_arguments and stack == self.get_default_stack(without="selinux"):
            return selinux_arguments
        # Before Linux 6.4, leaving out `integrity` panics a kernel that has IMA.
        names = self._sort_modules({*stack, *filter(self.has_module, ("lockdown", "integrity"))})
        return [f"lsm={','.join(names) or 'capability'}", *selinux_arguments]

    def _sort_modules(self, names: Iterable[str]) -> list[str]:
        """Return `names` in the kernel's default order, with bpf last: it must follow modules that label processes."""
        indexes = {name: index for index, name in enumerate(self._order)}
        return sorted(names, key=lambda name: (name == "bpf", indexes.get(name, len(indexes)), name))


def compute_desired_state(
    initial_state: LsmState,
    selinux: str | None,
    lsm: Collection[str] | None,
    kernel_config: KernelConfig,
    mode_at_boot: str,
    *,
    for_comparison: bool,
) -> LsmState:
    """Return the state that the levels `selinux` and `lsm` request. A level of None keeps that of `initial_state`.

    With `for_comparison`, disabling SELinux activates no other exclusive module, so that compared states differ only in
    the requested levels. Raises CannotRunHereError if the levels conflict or `kernel_config` lacks a module.
    """
    if lsm is not None:
        stack = frozenset(lsm)
    elif selinux is None:
        return initial_state
    elif selinux != DISABLED:
        stack = initial_state.stack - EXCLUSIVE_MODULES | {"selinux"}
    elif for_comparison:
        stack = initial_state.stack - EXCLUSIVE_MODULES
    elif "selinux" in initial_state.stack:
        stack = initial_state.stack - EXCLUSIVE_MODULES | (
            kernel_config.get_default_stack(without="selinux") & EXCLUSIVE_MODULES
        )
    else:
        stack = initial_state.stack
    if missing_modules := sorted(name for name in stack - initial_state.stack if not kernel_config.has_module(name)):
        raise UnsupportedHostError(
            f"the kernel {kernel_config.release} was built without {' and '.join(missing_modules)}"
        )
    if len(stack & EXCLUSIVE_MODULES) > 1:
        raise UnsupportedHostError(f"a kernel runs only one of {' and '.join(sorted(stack & EXCLUSIVE_MODULES))}")
    if selinux is not None and (selinux != DISABLED) != ("selinux" in stack):
        raise UnsupportedHostError(f"selinux is {selinux}, but lsm {'has' if 'selinux' in stack else 'lacks'} selinux")
    if "selinux" not in stack:
        return LsmState(stack, DISABLED)
    if selinux is None and "selinux" not in initial_state.stack:
        return LsmState(stack, mode_at_boot if mode_at_boot in (PERMISSIVE, ENFORCING) else NO_POLICY)
    return LsmState(stack, selinux or initial_state.mode)
