"""Running load generators on a machine's load host, and sending it the credentials that they need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Union

from ..server import Server
from ..system.rpc import LoadHostUnreachableError, RpcClient, has_load_host
from .generator import LoadGenerator, SliceResult, prepare_server, require_dataset_loaded
from .jobs import CellJob

_PEM_FILE_OPTIONS = ("ssl-ca", "ssl-cert", "ssl-key")


def send_credentials(rpc_client: RpcClient, server: Server) -> bool:
    """Copy the client option files of `server`, and the PEM files that they name, to the load host.

    Neither the administrator's password nor the server's keys are sent. Return whether anything changed there.
    """
    drop_ins = {path.name: path.read_text() for path in server.client_dir.glob("*.cnf")}
    options = server.read_client_options()
    pem_files = {option: Path(options[option]).read_text() for option in _PEM_FILE_OPTIONS if option in options}
    return bool(rpc_client.call_method("store_credentials", server.to_fact(), drop_ins, pem_files))


class RemoteLoadGenerator:
    """A proxy for a `LoadGenerator` on the load host. It sends only durations, so the clocks are never compared."""

    def __init__(self, server: Server, cell: CellJob, seed: int) -> None:
        self._server, self._cell, self._seed = server, cell, seed
        self._rpc_client = RpcClient(server.home.parent)

    def __enter__(self) -> RemoteLoadGenerator:
        return self

    def __exit__(self, *_: object) -> None:
        with self._rpc_client, suppress(LoadHostUnreachableError):
            self._rpc_client.call_method("stop_generator")

    def wait_until_connected(self) -> None:
        """Start the generator and wait until it connects. Not earlier: `prepare_server` needs a resumed server."""
        server, cell = self._server, self._cell
        setup_result = prepare_server(server, cell) if cell["private"].get("needs_admission") else None
        send_credentials(self._rpc_client, server)
        self._rpc_client.call_method(
            "start_generator", server.to_fact(), {**cell, "prepare_server_result": setup_result}, self._seed
        )
        self._rpc_client.call_method("wait_until_connected")

    def run_slice(
        self, seconds: float, arrivals: Sequence[float] | None = None, ramp_up_seconds: float = 0
    ) -> SliceResult:
        return SliceResult(*self._rpc_client.call_method("run_slice", seconds, arrivals, ramp_up_seconds))

    def set_cpu_affinity(self, _cpus: Iterable[int]) -> None:
        """No-op: a remote generator uses every CPU of the load host."""

    def get_cpu_seconds(self) -> float:
        return float(self._rpc_client.call_method("get_cpu_seconds"))

    def get_command_line(self) -> list[str]:
        return list(self._rpc_client.call_method("get_command_line"))


AnyLoadGenerator = Union[LoadGenerator, RemoteLoadGenerator]


def open_generator(
    server: Server, cell: CellJob, tools: Mapping[str, str], seed: int = 1
) -> AbstractContextManager[AnyLoadGenerator]:
    """Return the load generator of `cell`: on the lab's load host if it has one, and otherwise on this host."""
    require_dataset_loaded(server, cell)
    if has_load_host(server.home.parent):
        return RemoteLoadGenerator(server, cell, seed)
    return LoadGenerator(server, cell, tools, seed)
