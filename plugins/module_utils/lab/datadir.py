"""An instance's datadir: creating and loading it, taking its snapshot, and restoring the snapshot for each block."""

from __future__ import annotations

import os
import random
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import TargetError
from ..load.generator import load_datasets
from ..load.jobs import Dataset
from ..option_files import USER_SETTINGS_FILE
from ..server import Server
from ..system import processes
from ..system.directory_sync import shuffle_files, sync_directory
from ..system.files import hold_file_lock, path_exists, read_text_or_empty, write_atomic
from ..system.logs import extract_error_lines, get_log_size
from .instance import BASE_OPTION_FILE
from .optimizer_statistics import compute_exact_statistics, suspend_recalculation
from .service import InstanceService

_INITIALISED_MARKER_FILE = "initialised"
_SEED_PATH_FILE = "seed-path"


def has_datadir(server: Server) -> bool:
    """Return whether `create_datadir` has completed for `server`."""
    return path_exists(server.home / _INITIALISED_MARKER_FILE)


def create_datadir(server: Server, datasets: Sequence[Dataset], tools: Mapping[str, str], seed: Path | None) -> None:
    """Create the datadir of `server` with `datasets` loaded, and leave the server stopped.

    Instances that store data in the same way share a `seed` directory. The first loads the data and moves it there.
    All of them then copy it, so that none runs on files that a load has grown piece by piece.
    """
    if seed is None:
        _load_new_datadir(server, datasets, tools)
    else:
        with hold_file_lock(seed.with_suffix(".lock")):
            if not path_exists(seed):
                _load_new_datadir(server, datasets, tools)
                temporary_path = seed.with_suffix(".draft")
                shutil.rmtree(temporary_path, ignore_errors=True)
                sync_directory(server.key_dir, temporary_path / "keys")
                server.datadir.rename(temporary_path / "data")
                temporary_path.rename(seed)
        sync_directory(seed / "keys", server.key_dir)
        sync_directory(seed / "data", server.datadir)
        write_atomic(server.home / _SEED_PATH_FILE, str(seed))
    write_atomic(server.home / _INITIALISED_MARKER_FILE, "")


def _load_new_datadir(server: Server, datasets: Sequence[Dataset], tools: Mapping[str, str]) -> None:
    _run_installer(server)
    service = InstanceService(server)
    service.start()
    with server.admin() as admin:
        admin.run("CREATE DATABASE lab")
        suspend_recalculation(admin)
    load_datasets(server, datasets, tools)
    with server.admin() as admin:
        compute_exact_statistics(admin)
        # Otherwise every restart would copy the binary logs of the data load.
        if admin.get_variables("log_bin")["log_bin"] == "ON":
            admin.run("FLUSH BINARY LOGS")
            admin.run("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
        # A slow shutdown finishes the purge that every block would otherwise begin with.
        admin.run("SET GLOBAL innodb_fast_shutdown = 0")
    service.stop()


def _run_installer(server: Server) -> None:
    """Initialise the datadir of `server` with the flavour's installer."""
    if path_exists(server.datadir) and not path_exists(InstanceService(server).first_start_file):
        return  # an interrupted run has already initialised it and started the server
    shutil.rmtree(server.datadir, ignore_errors=True)
    log_offset = get_log_size(server.error_log)
    home_descriptor = os.open(server.home, os.O_PATH)
    try:
        command = _prepare_installer_command(server, f"/proc/{os.getpid()}/fd/{home_descriptor}")
        # Without MYSQLD_BOOTSTRAP, mariadb-install-db runs the binary under --basedir instead of the lab's copy.
        environment = {"MYSQLD_BOOTSTRAP": str(server.executable)}
        installer = processes.spawn_process(command, server.home, server.error_log, environment, cwd=server.home)
        exit_status = installer.wait()
    finally:
        os.close(home_descriptor)
    if exit_status:
        raise TargetError(f"the server did not start. Its log says:{extract_error_lines(server.error_log, log_offset)}")


def _prepare_installer_command(server: Server, home: str) -> list[str]:
    """Create the files that the installer needs, and return its command.

    `home` is a path to `server.home` that contains no space, because mariadb-install-db splits paths at spaces.
    """
    if server.traits.has_install_script:
        # With the controls' options, so that the system tables are created encrypted.
        basedir_link = server.home / "basedir"
        basedir_link.unlink(missing_ok=True)
        basedir_link.symlink_to(server.basedir)
        return [
            str(server.installer),
            f"--defaults-file={home}/my.cnf",
            f"--basedir={home}/basedir",
            f"--datadir={home}/{server.datadir.name}",
            f"--log-error={home}/{server.error_log.relative_to(server.home)}",
            "--auth-root-socket-user=root",
            "--skip-test-db",
            "--skip-name-resolve",
        ]
    # Without the controls' options: the keyring's manifest can only be added to a datadir that exists.
    options = "".join((server.option_dir / name).read_text() for name in (BASE_OPTION_FILE, USER_SETTINGS_FILE))
    write_atomic(server.home / "initialise.cnf", options)
    return [str(server.installer), f"--defaults-file={home}/initialise.cnf", "--initialize-insecure"]


def stop_and_snapshot(server: Server) -> None:
    """Kill `server`. If it has no snapshot yet, shut it down cleanly and save its datadir as the snapshot."""
    service, snapshot = InstanceService(server), _get_snapshot_path(server)
    if not snapshot.exists():
        service.stop()
        temporary_path = snapshot.with_suffix(".draft")
        shutil.rmtree(temporary_path, ignore_errors=True)  # its files may be links to the seed's
        seed = read_text_or_empty(server.home / _SEED_PATH_FILE)
        sync_directory(server.datadir, temporary_path, Path(seed, "data") if seed else None)
        temporary_path.rename(snapshot)
    service.kill()


def shuffle_datadir_files(servers: Iterable[Server], rng: random.Random) -> None:
    """Shuffle the modified files among the datadirs of the stopped `servers`. Each then needs `start_from_snapshot`."""
    shuffle_files([(_get_snapshot_path(server), server.datadir) for server in servers], rng)


def start_from_snapshot(server: Server) -> None:
    """Restore the datadir of the stopped `server` from its snapshot, and start it."""
    sync_directory(_get_snapshot_path(server), server.datadir)
    InstanceService(server).start()


def _get_snapshot_path(server: Server) -> Path:
    return server.home / "snapshot"
