"""SSH access to a guest: its own keys, the seed disk that installs them, and the inventory that uses them."""

import json
import secrets
import shlex
import tarfile
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.system.processes import run_command
from labkit.vm.qemu import MAC_ADDRESS, SEED_PATH

USER = "labkit"
SSH_CONFIG_FILE, INVENTORY_FILE = "ssh_config", "inventory.ini"


def generate_keys(directory: Path, *, uses_cloud_init: bool) -> None:
    """Generate a host key and a login key in `directory`, with known_hosts and the seed disk that contains them."""
    for key in ("host_key", "login_key"):
        run_command(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "labkit", "-f", directory / key])
    (directory / "known_hosts").write_text(f"labkit-guest {(directory / 'host_key.pub').read_text()}")
    if uses_cloud_init:
        _write_cloud_init_seed(directory)
    else:
        with tarfile.open(directory / SEED_PATH, "w", format=tarfile.GNU_FORMAT) as seed:
            for key in ("host_key", "login_key.pub"):
                seed.add(directory / key, key)


def _write_cloud_init_seed(directory: Path) -> None:
    host_key, host_public, login_public = (
        (directory / name).read_text() for name in ("host_key", "host_key.pub", "login_key.pub")
    )
    user = {"name": USER, "sudo": "ALL=(ALL) NOPASSWD: ALL", "shell": "/bin/sh"}
    configuration = {
        "users": [{**user, "ssh_authorized_keys": [login_public.strip()]}],
        "ssh_keys": {"ed25519_private": host_key, "ed25519_public": host_public.strip()},
        "ssh_pwauth": False,
        "manage_etc_hosts": "localhost",
    }
    (directory / SEED_PATH).mkdir()
    (directory / SEED_PATH / "user-data").write_text(f"#cloud-config\n{json.dumps(configuration)}\n")
    metadata = {"instance-id": f"labkit-{secrets.token_hex(8)}", "local-hostname": "vm"}
    (directory / SEED_PATH / "meta-data").write_text(json.dumps(metadata))
    # Without a network configuration, cloud-init may wait for a DHCPv6 server, and there is none.
    network = {
        "version": 1,
        "config": [{"type": "physical", "name": "eth0", "mac_address": MAC_ADDRESS, "subnets": [{"type": "dhcp4"}]}],
    }
    (directory / SEED_PATH / "network-config").write_text(json.dumps(network))


def write_connection_files(directory: Path, host: str, port: int) -> None:
    """Write the SSH configuration and the inventory that connect to `host` at `port` on the loopback address."""
    options = {
        "HostName": "127.0.0.1",
        "Port": port,
        "User": USER,
        "IdentityFile": _quote_config_path(directory / "login_key"),
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "UserKnownHostsFile": _quote_config_path(directory / "known_hosts"),
        "HostKeyAlias": "labkit-guest",
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
        "BatchMode": "yes",
        "KexAlgorithms": "curve25519-sha256",  # the post-quantum default is slow to emulate
        "ConnectTimeout": 60,
    }
    (directory / SSH_CONFIG_FILE).write_text("".join(f"{name} {value}\n" for name, value in options.items()))
    # Inventory variables take precedence over any ansible.cfg in the working directory.
    variables = {
        "ansible_connection": "ssh",
        "ansible_host": "127.0.0.1",
        "ansible_port": port,
        "ansible_user": USER,
        "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=30m",
        "ansible_ssh_common_args": shlex.join(["-F", str(directory / SSH_CONFIG_FILE)]),
        "ansible_ssh_timeout": 120,
        "ansible_become_method": "sudo",
        "ansible_python_interpreter": "/usr/bin/python3",
        "labkit_allow_reboot": True,
    }
    lines = ["[databases]", host, "[databases:vars]", *(f"{name}={value!r}" for name, value in variables.items())]
    (directory / INVENTORY_FILE).write_text("".join(f"{line}\n" for line in lines))


def _quote_config_path(path: Path) -> str:
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
