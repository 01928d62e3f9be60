"""Assigning a block's CPUs to the servers and the load generators, on the machine and on its load host if any."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..load.jobs import CpuLayoutRecord
from ..system import host_info
from ..system.rpc import RpcClient, has_load_host


class CpuLayout:
    """Servers and load generators on one machine."""

    def __init__(self, local_cpus: dict[str, list[int]]) -> None:
        self.local_cpus = local_cpus  # the CPUs of this machine for "server" and for "client"
        self._all_local_cpus = {*local_cpus["server"], *local_cpus["client"]}
        self.cpu_count = len(self._all_local_cpus)

    def get_cpu_seconds(self) -> dict[str, float]:
        """Return the `busy` and `stolen` seconds since boot, summed over all the layout's CPUs."""
        return host_info.get_host_cpu_seconds(self._all_local_cpus)

    def get_stolen_seconds(self) -> float:
        """Return the seconds since boot that the hypervisor took from this machine's CPUs, averaged over them."""
        return host_info.get_host_cpu_seconds(self._all_local_cpus)["stolen"] / len(self._all_local_cpus)

    def to_record(self) -> CpuLayoutRecord:
        return {"layout": self.local_cpus}

    def close(self) -> None:
        """No-op: a local layout holds no resources."""


class TwoHostCpuLayout(CpuLayout):
    """Servers on all the machine's `cpus`, and load generators on all the CPUs of the load host."""

    def __init__(self, cpus: Sequence[int], rpc_client: RpcClient) -> None:
        super().__init__({"server": sorted(cpus), "client": sorted(cpus)})
        self._rpc_client, self._load_host = rpc_client, rpc_client.call_method("describe_host")
        self.cpu_count += len(self._load_host["cpus"])

    def get_cpu_seconds(self) -> dict[str, float]:
        remote_seconds = self._rpc_client.call_method("get_host_cpu_seconds")
        return {name: seconds + remote_seconds[name] for name, seconds in super().get_cpu_seconds().items()}

    def to_record(self) -> CpuLayoutRecord:
        name, load_host = self._rpc_client.host_name, self._load_host
        return {
            "layout": {"server": self.local_cpus["server"], "client": [f"{name}:{cpu}" for cpu in load_host["cpus"]]},
            "load_host": {"name": name, "host": load_host["host"], "tools": load_host["tools"]},
        }

    def close(self) -> None:
        self._rpc_client.close()


def open_cpu_layout(lab: Path, cpus: Sequence[int], shared: bool) -> CpuLayout:
    """Return the layout of `cpus` for `lab`, connected to its load host if it has one. The caller must close it."""
    return TwoHostCpuLayout(cpus, RpcClient(lab)) if has_load_host(lab) else CpuLayout(split_cpus(cpus, shared))


def split_cpus(cpus: Sequence[int], shared: bool) -> dict[str, list[int]]:
    """Divide `cpus` by whole cores: a third for "client", which does less of the work, and the rest for "server".

    A single core is divided by its hardware threads. With `shared`, or with one CPU, both get the last core.
    """
    cores: dict[str, list[int]] = {}
    for cpu in sorted(cpus):
        siblings_file = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings_file.read_text() if siblings_file.exists() else str(cpu), []).append(cpu)
    cpu_groups = list(cores.values()) if len(cores) > 1 else [[cpu] for cpu in sorted(cpus)]
    if shared or len(cpu_groups) == 1:
        return {"server": cpu_groups[-1], "client": cpu_groups[-1]}
    client_group_count = max(1, len(cpu_groups) // 3)
    return {
        "server": [cpu for group in cpu_groups[:-client_group_count] for cpu in group],
        "client": [cpu for group in cpu_groups[-client_group_count:] for cpu in group],
    }
