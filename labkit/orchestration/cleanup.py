"""Tears a lab down when its run ends, even after a crash, and removes what earlier runs have orphaned."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from labkit.errors import LabkitError
from labkit.executor.workspace import create_workspace, find_workspaces, get_lab_directory
from labkit.paths import COLLECTION_DIRECTORY, get_labs_directory
lazy from ansible_collections.labkit.lab.plugins.module_utils.system import processes
lazy from labkit.executor import playbook
lazy from labkit.executor.inventory import write_local_inventory
lazy from labkit.vm import scratch

# Files in a workspace, from which a later process can tear down its lab.
_INVENTORIES_FILE = "site.json"  # a JSON list: the working directory of a run with inventories, then their paths
_RESTORE_PENDING_FILE = "put-back"  # the comma-separated host-wide controls that the run changes


@contextmanager
def open_workspace(inventories: Sequence[Path] = (), on_error: Callable[[str], None] | None = None) -> Iterator[Path]:
    """Yield a new workspace for a lab on `inventories`. Afterwards, tear the lab down and remove the workspace.

    A watchdog process does the teardown when its pipe from this process closes, so it also follows a crash. If the
    teardown fails, which may leave a host changed, `on_error` is called with the reason.
    """
    workspace, lock = create_workspace()
    if inventories:
        (workspace / _INVENTORIES_FILE).write_text(json.dumps([str(Path.cwd()), *map(str, inventories)]))
    watchdog = subprocess.Popen(
        [sys.executable, "-P", "-m", "labkit.orchestration.watchdog", workspace],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        text=True,
        pass_fds=[lock.fileno()],
    )
    try:
        yield workspace
    finally:
        output, _ = watchdog.communicate()
        lock.close()
        if watchdog.returncode and on_error:
            on_error(f"a host's original state may not have been restored: {output.strip()}")
    if watchdog.returncode and not inventories:
        raise LabkitError(f"the lab could not be taken down: {output.strip()}")
    if watchdog.returncode:  # an unreachable host must not prevent the report
        print(f"The lab could not be taken down everywhere: {output.strip()}", file=sys.stderr)


def mark_restore_pending(workspace: Path, controls: Sequence[str]) -> None:
    """Record that the teardown of `workspace` must restore the original state of the host-wide `controls`."""
    (workspace / _RESTORE_PENDING_FILE).write_text(",".join(controls))


def tear_down_workspace(workspace: Path) -> str | None:
    """Restore the hosts of `workspace`, tear down its lab and remove it. Return the error text of any failure."""
    processes.stop_processes(processes.list_owned_pids(workspace))
    inventories_file, restore_file = workspace / _INVENTORIES_FILE, workspace / _RESTORE_PENDING_FILE
    working_directory, *sources = json.loads(inventories_file.read_text()) if inventories_file.exists() else [workspace]
    inventories = list(map(Path, sources))
    pending_controls = restore_file.read_text() if restore_file.exists() else ""
    # The playbooks to run, each with the extra variable that a user needs to run it manually.
    playbooks = {"put_back.yml": f"labkit_host_wide={pending_controls}"} if pending_controls else {}
    playbooks["down.yml"] = f"labkit_lab_name={get_lab_directory(workspace).name}"
    # A guest that ended with labkit has no lab left, and another process may have its SSH port by now.
    has_lab = (workspace / playbook.VARIABLES_FILE).exists() and not any(map(scratch.has_guest_ended, inventories))
    has_lab &= bool(inventories) or get_lab_directory(workspace).exists()
    if has_lab and not inventories:  # the run's own inventory may be written for Mitogen
        write_local_inventory(workspace / playbook.INVENTORY_FILE)
    errors = []
    for name, extra_variable in playbooks.items() if has_lab else ():
        with chdir(working_directory):
            use_mitogen = scratch.are_guest_inventories(inventories)
            error = playbook.run_playbook(name, workspace, inventories=inventories, use_mitogen=use_mitogen)
        if error and sources:
            command = [
                "ansible-playbook",
                str(COLLECTION_DIRECTORY / "playbooks" / name),
                *(f"-i{path}" for path in sources),
            ]
            error += f"\nWhen the host is reachable, run: {shlex.join([*command, f'-e{extra_variable}'])}"
        errors.append(error)
    shutil.rmtree(workspace)
    return "\n".join(filter(None, errors)) or None


def remove_orphans(include_manual_labs: bool) -> Iterator[str]:
    """Remove the guests, workspaces and labs of dead runs. Yield a line of output for each that is found.

    With `include_manual_labs`, also remove the labs that playbooks/lab.yml created.
    """
    yield from scratch.remove_stale_directories()
    labs = sorted(marker.parent for marker in get_labs_directory().glob(f"*/{directory.MARKER_FILE}"))
    workspaces = find_workspaces()
    labs_in_use = {get_lab_directory(workspace) for workspace, is_alive in workspaces.items() if is_alive}
    for workspace, is_alive in workspaces.items():
        if not is_alive:
            if error := tear_down_workspace(workspace):
                raise LabkitError(f"the lab of {workspace} could not be taken down: {error}")
            yield f"Removed {workspace}"
    for lab in labs:
        if lab in labs_in_use:
            yield f"Left {lab}: its run is still active"
        elif include_manual_labs or lab.name.startswith("run-"):
            directory.remove_lab(lab)  # not by playbook: a reboot may have removed its workspace, with the inventory
            yield f"Removed {lab}"
        else:
            yield f"Left {lab}: playbooks/lab.yml created it; --all takes it down, with its data"
