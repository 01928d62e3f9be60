"""Starting and stopping the server of a lab's instance."""

from __future__ import annotations

import hashlib
import json
import os
import signal
import time
from pathlib import Path
from typing import Callable, NoReturn

from .. import keyring
from ..errors import TargetError
from ..server import Server
from ..system import processes
from ..system.files import list_files_recursively, write_atomic
from ..system.host_info import require_free_disk
from ..system.logs import extract_error_lines, get_log_size
from ..system.polling import wait_until
from ..system.systemd import TransientUserUnit
from . import confinement

_START_TIMEOUT_SECONDS = 600


class InstanceService:
    """The server process of one lab instance. It runs as a transient user unit if `server.unit` is set."""

    def __init__(self, server: Server) -> None:
        if not server.is_lab:
            raise TargetError(
                f"this would restart {server.unit}, so it is done only in a lab", remedy="use `labkit audit`"
            )
        self.server = server
        self.option_file = server.home / "my.cnf"
        self.pid_file = server.home / "server.pid"
        self.first_start_file = server.home / "first-start.sql"
        self._digest_file = server.home / "started-with"

    def get_pid(self) -> int | None:
        """Return the pid in the pid file if that process belongs to this instance, and otherwise None."""
        text = self.pid_file.read_text().strip() if self.pid_file.exists() else ""
        return int(text) if text and processes.is_owned_by(int(text), self.server.home) else None

    def require_pid(self) -> int:
        """Return the server's pid. Raise TargetError, with the errors in its log, if it is not running."""
        pid = self.get_pid()
        if pid is None:
            raise TargetError(f"the server is not running. Its log says:{extract_error_lines(self.server.error_log)}")
        return pid

    def is_up_to_date(self) -> bool:
        """Return whether the server is running with the options and certificates that are on disk now."""
        return (
            bool(self.get_pid())
            and self._digest_file.exists()
            and self._digest_file.read_text() == self._compute_config_digest()
        )

    def start(self) -> None:
        """Start the server and wait until it accepts connections."""
        server = self.server
        self._install_manifests()
        keyring.archive_journal(server)
        # MySQL refuses a socket whose lock file names a live process, even a zombie.
        server.socket.with_name(server.socket.name + ".lock").unlink(missing_ok=True)
        log_offset = get_log_size(server.error_log)
        is_alive = self._launch_process()

        def is_ready() -> bool:
            if self._is_accepting_connections():
                return True
            if not is_alive():
                self._abort_start(log_offset)
            require_free_disk(server.home)
            return False

        if not wait_until(is_ready, _START_TIMEOUT_SECONDS, interval=0.004):
            self._abort_start(log_offset)
        self.first_start_file.unlink(missing_ok=True)
        write_atomic(self._digest_file, self._compute_config_digest())

    def stop(self) -> None:
        """Shut the server down cleanly, which flushes every dirty page."""
        pid = self.get_pid()
        if pid:
            processes.stop_processes([pid], signal.SIGTERM)

    def kill(self) -> None:
        """Kill every process of the instance, load generators included."""
        processes.stop_processes(processes.list_owned_pids(self.server.home))

    def resume(self) -> None:
        """Send SIGCONT to the server, which a block leaves suspended."""
        os.kill(self.require_pid(), signal.SIGCONT)

    def _launch_process(self) -> Callable[[], bool]:
        """Start the server's process, and return a function that tests whether it is still running."""
        home, log = self.server.home, self.server.error_log
        if self.server.unit:
            confinement.label_files(self.server)
            start_time = time.time()
            unit = TransientUserUnit(self.server.unit)
            pid = unit.start(self._build_command(), home, log, {processes.OWNER_VARIABLE: str(home)})
            confinement.record_start(self.server, pid, start_time)
            return Path(f"/proc/{pid}").exists
        process = processes.spawn_process(self._build_command(), home, log, cwd=home)
        return lambda: process.poll() is None

    def _abort_start(self, log_offset: int) -> NoReturn:
        self.kill()
        raise TargetError(
            f"the server did not start. Its log says:{extract_error_lines(self.server.error_log, log_offset)}"
        )

    def _build_command(self) -> list[str]:
        # A control that must wrap the server, for example in a namespace, writes its command prefix to wrappers.d.
        wrapper_files = sorted((self.server.home / "wrappers.d").glob("*.json"))
        command = [argument for path in wrapper_files for argument in json.loads(path.read_text())]
        command += confinement.build_command_prefix(self.server)
        command += [str(self.server.executable), f"--defaults-file={self.option_file}"]
        if os.geteuid() == 0:
            # Never in the option file: mariadb-install-db would read it and chown the system's PAM helper.
            command.append(f"--user={self.server.user}")
        if self.first_start_file.exists():
            command.append(f"--init-file={self.first_start_file}")
        return command

    def _is_accepting_connections(self) -> bool:
        return self.pid_file.exists() and bool(self.get_pid()) and self.server.is_accepting_connections()

    def _install_manifests(self) -> None:
        """Copy the component manifests into the datadir, where MySQL reads them. It had to be empty to initialise."""
        for manifest in list_files_recursively(self.server.manifest_dir):
            write_atomic(self.server.datadir / manifest.name, manifest.read_text())

    def _compute_config_digest(self) -> str:
        """Return a hash of the options, manifests, certificates, wrappers and confinement that a start would use."""
        server = self.server
        directories = (server.option_dir, server.manifest_dir, server.tls_dir, server.home / "wrappers.d")
        paths = [self.option_file, *(path for directory in directories for path in list_files_recursively(directory))]
        command_prefix = confinement.build_command_prefix(server)
        parts = [*(path.read_bytes() for path in paths), *(argument.encode() for argument in command_prefix)]
        return hashlib.sha256(b"\0".join(parts)).hexdigest()
