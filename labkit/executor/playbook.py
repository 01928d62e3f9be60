"""Runs the collection's playbooks. No other module imports ansible_runner."""

import os
import re
import resource
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import ansible_runner
import msgspec

from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from labkit.errors import BadInputError
from labkit.executor.callback_server import CallbackServer
from labkit.executor.inventory import write_local_inventory, write_untemplated_yaml
from labkit.executor.mitogen import build_mitogen_environment
from labkit.paths import COLLECTION_DIRECTORY, COLLECTIONS_ROOT

# File names in a workspace.
INVENTORY_FILE = "inventory.yml"
VARIABLES_FILE = "variables.yml"
CALLBACK_SOCKET = "callback.sock"

_MIN_OPEN_FILES, _PREFERRED_OPEN_FILES = 256, 4096
_MAX_OUTPUT_LINES = 8  # shown if Ansible fails outside any task


class PlaybookListener(Protocol):
    """Receives a playbook's progress and its hosts' failures while it runs."""

    def on_task_start(self, name: str) -> None: ...

    def on_host_failure(self, host: str, reason: str) -> None: ...


def run_playbook(
    name: str,
    workspace: Path,
    listener: PlaybookListener | None = None,
    is_cancelled: Callable[[], bool] = lambda: False,
    inventories: Sequence[Path] = (),
    limit: str | None = None,
    *,
    use_mitogen: bool = False,
) -> str | None:
    """Run the playbook `name` with the inventory and variables in `workspace`, until it ends or `is_cancelled()`.

    Return the error text of any failure that was not passed to `listener`, else None.

    With `inventories`, which are the user's, it runs in the working directory under the user's Ansible configuration.
    Without them it is a local run. `use_mitogen` selects Mitogen's strategy.
    """
    reasons: list[str] = []
    output: list[str] = []

    def on_event(event: dict[str, Any]) -> bool:
        data = event.get("event_data", {})
        output.extend(line for line in event.get("stdout", "").splitlines() if line.strip())
        del output[:-_MAX_OUTPUT_LINES]
        if event["event"] == "playbook_on_task_start" and listener:
            listener.on_task_start(data["task"].rpartition(" : ")[2])
        elif event["event"] in ("runner_on_failed", "runner_on_unreachable") and not data.get("ignore_errors"):
            reason = _format_task_failure(data)
            reasons.append(f"{data['host']}: {reason}" if inventories else reason)
            if listener:
                listener.on_host_failure(data["host"], reason)
        return False  # keep no event on disk

    # A new directory each time: ansible-runner keeps the first call's variables in one that is reused.
    private_directory = Path(tempfile.mkdtemp(dir=workspace))
    generated_inventories = [workspace / INVENTORY_FILE] if (workspace / INVENTORY_FILE).exists() else []
    inventory_options = [f"--inventory={path.absolute()}" for path in (*inventories, *generated_inventories)]
    # The SSH master connections are closed below, so no other run may share them.
    control_path_directory = private_directory / "ssh"
    extra_variables = [f"@{workspace / VARIABLES_FILE}", f"ansible_control_path_dir={control_path_directory}"]
    try:
        result = ansible_runner.run(
            private_data_dir=str(private_directory),
            playbook=str(COLLECTION_DIRECTORY / "playbooks" / name),
            limit=limit,
            project_dir=str(Path.cwd()) if inventories else None,
            cmdline=shlex.join([*inventory_options, *(f"--extra-vars={value}" for value in extra_variables)]),
            envvars=_build_common_environment(private_directory)
            | (_build_user_environment() if inventories else _prepare_local_environment(private_directory))
            | (build_mitogen_environment() if use_mitogen else {}),
            settings={"pexpect_timeout": 0.1, "suppress_output_file": True},
            event_handler=on_event,
            cancel_callback=is_cancelled,
            suppress_env_files=True,
            quiet=True,
        )
    finally:
        for socket in control_path_directory.glob("*"):
            subprocess.run(["ssh", "-Fnone", "-Oexit", "-S", socket, "unused"], capture_output=True, check=False)
        # Ansible's workers leave its process group, and so outlive a cancellation.
        processes.stop_processes(processes.list_owned_pids(private_directory))
        shutil.rmtree(private_directory)
    if result.status != "failed" or (reasons and listener):
        return None
    return "\n  ".join(reasons or ["Ansible failed:", *output])


def run_query_playbook[T](
    name: str,
    inventories: Sequence[Path],
    message_type: type[T],
    on_message: Callable[[T], None],
    listener: PlaybookListener | None = None,
    *,
    variables: Mapping[str, object] | None = None,
    use_mitogen: bool = False,
) -> str | None:
    """Run the read-only playbook `name` on `inventories`, or on localhost if there are none.

    Each message that it sends is converted to `message_type` and passed to `on_message`. Return the error text of any
    failure that was not passed to `listener`, else None.
    """
    require_open_file_limit()
    # Under /tmp regardless of TMPDIR, since the length of a socket's path is limited.
    with tempfile.TemporaryDirectory(prefix="labkit-query-", dir="/tmp") as directory:
        workspace = Path(directory)
        socket_path = workspace / CALLBACK_SOCKET
        write_untemplated_yaml(
            workspace / VARIABLES_FILE, {**(variables or {}), "labkit_callback_socket": str(socket_path)}
        )
        if not inventories:
            write_local_inventory(workspace / INVENTORY_FILE)
        with CallbackServer(socket_path, lambda message: on_message(msgspec.convert(message, message_type))):
            error = run_playbook(name, workspace, listener, inventories=inventories, use_mitogen=use_mitogen)
    if error and (match := re.search(r"Completely failed to parse inventory source (.*)", error)):
        command = shlex.join(["ansible-inventory", "--graph", "-i", match[1]])
        raise BadInputError(
            f"Ansible cannot read all of {match[1]}, so no host was contacted", remedy=f"`{command}` shows why"
        )
    return error


def require_open_file_limit() -> None:
    """Raise the soft limit on open files to `_PREFERRED_OPEN_FILES`. Reject a hard limit at which Ansible hangs."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < _MIN_OPEN_FILES:
        raise BadInputError(
            f"the limit on open files is {hard}, and labkit needs {_MIN_OPEN_FILES}", remedy="raise it with `ulimit -n`"
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _PREFERRED_OPEN_FILES)), hard))


def _format_task_failure(data: dict[str, Any]) -> str:
    """Return the reason for a failure from the `data` of its event. labkit's own modules need no task name."""
    result = data["res"]
    cause = next((item for item in result.get("results", []) if item.get("failed")), result)
    message = str(cause.get("msg", "no reason was given"))[:2000]
    if traceback := str(cause.get("module_stderr", "")).strip():  # all that Mitogen keeps of a module's crash
        message += f": {traceback.splitlines()[-1]:.300}"
    is_labkit_action = str(data.get("resolved_action", "")).startswith("labkit.lab.")
    return message if is_labkit_action else f"{data['task'].rpartition(' : ')[2]}: {message}"


def _build_common_environment(private_directory: Path) -> dict[str, str]:
    return {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
        processes.OWNER_VARIABLE: str(private_directory),
        "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS_ROOT),
        "ANSIBLE_HOST_KEY_CHECKING": "True",  # ansible-runner would turn it off
        # Otherwise Ansible continues with the hosts that it has parsed, without their connection variables.
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
        "ANSIBLE_FORKS": "18",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_NOCOLOR": "True",
        "ANSIBLE_DEPRECATION_WARNINGS": "False",
        "LC_ALL": "C.UTF-8",  # Ansible refuses to start under any other encoding
    }


def _build_user_environment() -> dict[str, str]:
    """Return the environment for a user's inventory, which may need plugins from the user's own collections."""
    user_paths = os.environ.get("ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections:/usr/share/ansible/collections")
    return {"ANSIBLE_COLLECTIONS_PATH": f"{COLLECTIONS_ROOT}:{user_paths}"}


def _prepare_local_environment(private_directory: Path) -> dict[str, str]:
    """Write an ansible.cfg, and return an environment that isolates Ansible from the user's configuration and home."""
    # By default Ansible polls for results a thousand times a second, on the cores that are being measured.
    (private_directory / "ansible.cfg").write_text("[defaults]\ninternal_poll_interval = 0.01\n")
    return {
        "ANSIBLE_CONFIG": str(private_directory / "ansible.cfg"),
        "ANSIBLE_CALLBACKS_ENABLED": "labkit.lab.preload",
        "ANSIBLE_HOME": str(private_directory / "home"),
        "ANSIBLE_REMOTE_TMP": str(private_directory / "remote"),
    }
