"""The description of the hosts that a run uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labkit.planning.resources import AvailableResources


@dataclass(frozen=True)
class TargetEnvironment:
    """Where a run takes place: the local machine, the hosts of the user's inventories, or a `--vm` guest."""

    resources: AvailableResources
    inventories: Sequence[Path] = ()
    machines: Sequence[str] = ()  # inventory host names; empty for the local machine
    has_load_host: bool = False
    is_disposable: bool = False  # a --vm guest, which may be rebooted and need not be restored
    mariadb_series: str = ""  # the only server in a guest image that labkit builds; otherwise empty
