"""The host configurations that host-wide controls require, and their order within a repetition. No I/O."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from labkit.matrix.controls import get_known_controls
from labkit.results.model import TWIN, Variant


class SequencePosition(NamedTuple):
    """The position of a host configuration within a repetition. Both indexes start at 0 in each repetition."""

    boot_index: int
    configuration_index: int


@dataclass(frozen=True)
class HostRestrictions:
    """The reasons why a run's hosts may not be changed, or may not be rebooted. None means that it is permitted."""

    no_change_reason: str | None = None
    no_reboot_reason: str | None = None

    def get_skip_reason(self, variant: Variant, baseline: Variant) -> str | None:
        """Return the reason why these restrictions prevent comparing `variant` with `baseline`, or None."""
        if self.no_change_reason and (configuration := get_host_configuration(variant)):
            return f"{' and '.join(configuration)} would change the whole host, and {self.no_change_reason}"
        if self.no_reboot_reason and _get_boot_key(variant) != _get_boot_key(baseline):
            return f"it takes a reboot from the baseline, and {self.no_reboot_reason}"
        return None


NO_RESTRICTIONS = HostRestrictions()


def get_host_configuration(variant: Variant) -> dict[str, dict[str, Any]]:
    """Return the level and options of each host-wide control in `variant`. An absent one keeps the host's own."""
    return {name: choice for name, choice in variant.controls.items() if get_known_controls()[name].host_wide}


def maintains_file_labels(variant: Variant) -> bool:
    """Return whether `variant` has a level in some control's `relabel` list, under which files stay labelled."""
    controls = (get_known_controls()[name] for name in variant.controls)
    return any(
        control.host_wide and set(control.host_wide.relabel) & set(control.split_level(variant.get_level(control.name)))
        for control in controls
    )


def count_relabels(variants: Iterable[Variant]) -> int:
    """Return the number of file system relabels needed to apply `variants` in order.

    A relabel before the first variant depends on the host's original state, and is not counted.
    """
    return sum(
        maintains_file_labels(current) and not maintains_file_labels(previous)
        for previous, current in itertools.pairwise(variants)
    )


def assign_positions(variants: Sequence[Variant]) -> dict[str, SequencePosition]:
    """Return the position of each of `variants` by name, or {} if all have one host configuration.

    The baseline, `variants[0]`, comes first. The A/A baseline must have the same noise as the other comparisons, so it
    gets its own position, and its own boot if any variant does. Boots that maintain file labels are adjacent, so two
    mirrored repetitions cost one relabel.
    """
    if all(get_host_configuration(variant) == get_host_configuration(variants[0]) for variant in variants):
        return {}
    needs_reboots = any(_get_boot_key(variant) != _get_boot_key(variants[0]) for variant in variants)
    configurations_by_boot: dict[object, dict[object, list[str]]] = {}
    baseline_has_labels = maintains_file_labels(variants[0])
    for variant in sorted(variants, key=lambda variant: maintains_file_labels(variant) != baseline_has_labels):
        is_twin = variant.name == TWIN
        boot_key = (_get_boot_key(variant), is_twin and needs_reboots)
        names_by_configuration = configurations_by_boot.setdefault(boot_key, {})
        names_by_configuration.setdefault((repr(get_host_configuration(variant)), is_twin), []).append(variant.name)
    sequence = [
        (boot_index, names)
        for boot_index, names_by_configuration in enumerate(configurations_by_boot.values())
        for names in names_by_configuration.values()
    ]
    return {
        name: SequencePosition(boot_index, index)
        for index, (boot_index, names) in enumerate(sequence)
        for name in names
    }


def _get_boot_key(variant: Variant) -> tuple[tuple[str, str], ...]:
    """Return a key that is equal for variants between which a host can switch without a reboot."""
    return tuple(
        (name, "" if variant.get_level(name) in host_wide.same_boot else variant.get_level(name))
        for name in variant.controls
        if (host_wide := get_known_controls()[name].host_wide)
    )
