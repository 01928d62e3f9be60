"""An instance under measurement. It is suspended outside its own slices, so its background work is attributed to it."""

from __future__ import annotations

import os
import signal
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..database.flavours.base import Flavour
from ..errors import TargetError
from ..lab import datadir
from ..lab.service import InstanceService
from ..load.remote_generator import AnyLoadGenerator
from ..server import Server
from ..sql import Session
from ..system import processes
from ..system.rpc import LoadHostUnreachableError
from . import buffer_pool

_COUNTERS_BY_STATUS_VARIABLE = {
    "Innodb_data_read": "bytes_read",
    "Innodb_pages_read": "pages_read",
    "Innodb_pages_written": "pages_written",
    "Bytes_sent": "bytes_sent",
}
_ROW_OPERATION_VARIABLES = (
    *(f"Handler_read_{kind}" for kind in ("first", "last", "key", "next", "prev", "rnd", "rnd_next")),
    *("Handler_write", "Handler_update", "Handler_delete"),
)
_MIN_IO_CAPACITY = 100  # the lowest innodb_io_capacity that a server accepts


class InstanceFailedError(Exception):
    """An instance failed, or with `cell_id` only its load generator in that cell. The block is discarded."""

    def __init__(self, instance_name: str, reason: str, cell_id: str | None = None) -> None:
        super().__init__(reason)
        self.instance_name, self.cell_id = instance_name, cell_id


class FlushTimer:
    """Compensates for InnoDB's flush timer, which follows the wall clock even while the server is suspended.

    The tick ratio is the number of ticks in each second that the server runs.
    """

    def __init__(self, admin: Session, flavour: Flavour) -> None:
        self._admin = admin
        self._configured_capacity = self._current_capacity = int(admin.fetch_value("SELECT @@innodb_io_capacity"))
        self.evicts_pages = flavour.flush_timer_evicts_pages

    def can_scale_io_capacity(self, tick_ratio: float) -> bool:
        return self._configured_capacity / tick_ratio >= _MIN_IO_CAPACITY

    def scale_io_capacity(self, tick_ratio: float) -> None:
        """Set innodb_io_capacity to its configured value divided by `tick_ratio`, so that each tick flushes less."""
        capacity = max(_MIN_IO_CAPACITY, round(self._configured_capacity / tick_ratio))
        if capacity != self._current_capacity:
            self._admin.run("SET GLOBAL innodb_io_capacity = %s", capacity)
            self._current_capacity = capacity


class MeasuredInstance:
    """One instance during one block. `local_cpus` holds the machine's CPUs for "server" and for "client"."""

    def __init__(self, name: str, server: Server, local_cpus: Mapping[str, Sequence[int]]) -> None:
        self.name = name
        self.server = server
        self._local_cpus = local_cpus

    def stop_server(self) -> None:
        with self.wrap_instance_errors():
            datadir.stop_and_snapshot(self.server)

    def start_server(self, databases: Collection[str]) -> None:
        """Start the server from its snapshot, fill its buffer pool from `databases`, and leave it suspended."""
        with self.wrap_instance_errors():
            datadir.start_from_snapshot(self.server)
            self._pid = InstanceService(self.server).require_pid()
            self._admin = self.server.admin()
            self.flush_timer = FlushTimer(self._admin, self.server.traits)
            buffer_pool.fill_buffer_pool(self._admin, databases)
            # Reading the status itself costs a fixed number of row operations.
            self._status_read_count = self._operations_per_status_read = 0
            first, second = self._read_status(), self._read_status()
            self._operations_per_status_read = second["row_operations"] - first["row_operations"]
            processes.set_cpu_affinity(self._pid, self._local_cpus["server"])
            os.kill(self._pid, signal.SIGSTOP)

    def scale_io_capacity(self, tick_ratio: float) -> None:
        with self.resume_server():
            self.flush_timer.scale_io_capacity(tick_ratio)

    def close(self) -> None:
        """Restore innodb_io_capacity and close the administrator's session. The server stays suspended."""
        self.scale_io_capacity(1)
        self._admin.close()

    def connect_generator(self, generator: AnyLoadGenerator, cell_id: str) -> None:
        """Wait until `generator` has connected to the server, and pin it to the client's CPUs."""
        with self.resume_server(cell_id):
            generator.wait_until_connected()
            generator.set_cpu_affinity(self._local_cpus["client"])

    def read_counters(self, generator: AnyLoadGenerator) -> dict[str, float]:
        """Return the cumulative counters of the server, and the CPU time of `generator`."""
        with self.resume_server():
            status = self._read_status()
            io_counters = dict(line.split(": ") for line in Path(f"/proc/{self._pid}/io").read_text().splitlines())
            return {
                **status,
                # The kernel's count includes the redo and binary logs, which InnoDB's omits on MariaDB.
                "bytes_written": int(io_counters["write_bytes"]),
                "server_cpu": processes.get_cpu_seconds(self._pid),
                "client_cpu": generator.get_cpu_seconds(),
            }

    def get_command_lines(self, generator: AnyLoadGenerator) -> dict[str, list[str]]:
        return {"server": processes.get_command_line(self._pid), "client": generator.get_command_line()}

    @contextmanager
    def resume_server(self, cell_id: str | None = None) -> Iterator[None]:
        """Let the server run inside the `with` block, then suspend it again. `wrap_instance_errors` gets `cell_id`."""
        with self.wrap_instance_errors(cell_id):
            os.kill(self._pid, signal.SIGCONT)
            yield
            os.kill(self._pid, signal.SIGSTOP)

    @contextmanager
    def wrap_instance_errors(self, cell_id: str | None = None) -> Iterator[None]:
        """Turn an error in the `with` block into InstanceFailedError, limited to `cell_id` if the server still runs."""
        try:
            yield
        except LoadHostUnreachableError:
            raise
        except (TargetError, OSError) as error:
            failed_cell_id = cell_id if cell_id and self._is_alive() else None
            raise InstanceFailedError(self.name, str(error), failed_cell_id) from error

    def _read_status(self) -> dict[str, int]:
        """Return the counters that come from status variables, less the row operations of reading them."""
        status = self._admin.get_status(*_COUNTERS_BY_STATUS_VARIABLE, *_ROW_OPERATION_VARIABLES)
        self._status_read_count += 1
        overhead_operations = self._status_read_count * self._operations_per_status_read
        return {
            **{name: int(status[variable]) for variable, name in _COUNTERS_BY_STATUS_VARIABLE.items()},
            "row_operations": sum(int(status[variable]) for variable in _ROW_OPERATION_VARIABLES) - overhead_operations,
        }

    def _is_alive(self) -> bool:
        try:
            os.kill(self._pid, signal.SIGCONT)
            self._admin.run("DO 1")
        except (TargetError, OSError):
            return False
        return True
