"""Engines that run hosts on a private network. Each `start_host` returns the SSH ProxyCommand for the host."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import ClassVar

from labkit.errors import LabkitError
from tests.hosts import images, nspawn

NETWORK = "192.0.2"  # reserved for documentation, and used only inside a network namespace
# Run as root in a new host, once its keys are in /etc/ssh.
_SSH_SETUP_SCRIPT = """
set -eu
useradd --create-home --shell /bin/sh --password '*' admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
echo 'HostKey /etc/ssh/test_host_key' >/etc/ssh/sshd_config.d/00-test.conf
echo 'AuthorizedKeysFile /etc/ssh/test_admin.pub' >>/etc/ssh/sshd_config.d/00-test.conf
"""
_CONTAINERFILE = """
FROM {image}
RUN dnf -y install systemd openssh-server sudo python3 procps-ng iproute findutils epel-release && ssh-keygen -A
CMD ["/usr/sbin/init"]
"""


def run_checked(*argv: str | Path, stdin_text: str | None = None) -> None:
    subprocess.run(argv, input=stdin_text or "", text=True, stdout=subprocess.DEVNULL, check=True)


class NspawnEngine:
    """Each host has a network namespace, and one more holds the bridge. The machine's network is not changed."""

    # The Debian package of each program. Other netcats lack -N.
    packages: ClassVar = {
        "mmdebstrap": "mmdebstrap",
        "mount": "mount",
        "unshare": "util-linux",
        "nc.openbsd": "netcat-openbsd",
        "ip": "iproute2",
    }

    def __init__(self, name: str, state_directory: Path) -> None:
        self._name, self._state_directory = name, state_directory
        self._bridge_namespace = f"labkit-test-{name}"

    def create_network(self) -> None:
        run_checked("ip", "netns", "add", self._bridge_namespace)
        self._run_ip_commands(
            self._bridge_namespace, "link add bridge0 up type bridge", f"address add {NETWORK}.1/24 dev bridge0"
        )

    def start_host(self, host: str, system: str, host_number: int, *, bare: bool) -> str:
        directory, namespace = self._state_directory / host, f"{self._bridge_namespace}.{host}"
        image = images.ensure_image(system, bare=bare)
        for part in ("upper", "work", "root"):
            (directory / part).mkdir(parents=True)
        layers = f"lowerdir={image},upperdir={directory}/upper,workdir={directory}/work,volatile"
        root = directory / "root"
        run_checked("mount", "-t", "overlay", "-o", layers, "overlay", root)
        shutil.copy(self._state_directory / "host_key", root / "etc/ssh/test_host_key")
        shutil.copy(self._state_directory / "admin.pub", root / "etc/ssh/test_admin.pub")
        (root / "etc/hostname").write_text(f"{host}\n")
        (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n{NETWORK}.{host_number} {host}\n")
        run_checked("chroot", root, "sh", "-c", _SSH_SETUP_SCRIPT)
        run_checked("ip", "netns", "add", namespace)
        self._run_ip_commands(
            self._bridge_namespace,
            f"link add port{host_number} up master bridge0 type veth peer name eth0 netns {namespace}",
        )
        self._run_ip_commands(
            namespace, "link set lo up", f"address add {NETWORK}.{host_number}/24 dev eth0", "link set eth0 up"
        )
        options = [f"--directory={root}", f"--network-namespace-path=/run/netns/{namespace}", f"--machine={host}"]
        with (directory / "console.log").open("wb") as log:
            subprocess.Popen(
                nspawn.prepare_command(f"{self._name}.{host}", "--boot", "--console=read-only", *options),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return f"ip netns exec {self._bridge_namespace} nc.openbsd -N {NETWORK}.{host_number} 22"

    def stop_host(self, host: str) -> None:
        nspawn.kill_container(f"{self._name}.{host}")
        if os.path.ismount(self._state_directory / host / "root"):
            run_checked("umount", "--lazy", self._state_directory / host / "root")
        self._remove_namespace(f"{self._bridge_namespace}.{host}")

    def remove_network(self) -> None:
        self._remove_namespace(self._bridge_namespace)

    def _remove_namespace(self, namespace: str) -> None:
        if Path("/run/netns", namespace).exists():
            run_checked("ip", "netns", "delete", namespace)

    def _run_ip_commands(self, namespace: str, *commands: str) -> None:
        run_checked(
            "ip", "-netns", namespace, "-batch", "-", stdin_text="".join(f"{command}\n" for command in commands)
        )


class ContainerEngine:
    """podman or Docker, for an image of the RHEL family. Its hosts have no server, and use their own mirrors."""

    packages: ClassVar[dict[str, str]] = {}

    def __init__(self, name: str, state_directory: Path) -> None:
        self._state_directory, self._network = state_directory, f"labkit-test-{name}"
        self._engine = os.environ.get("LABKIT_TEST_ENGINE", "podman")
        if not shutil.which(self._engine):
            raise LabkitError(f"a container image needs {self._engine}; install it, or set LABKIT_TEST_ENGINE")

    def create_network(self) -> None:
        run_checked(self._engine, "network", "create", self._network)

    def start_host(self, host: str, system: str, host_number: int, *, bare: bool) -> str:
        engine, container = self._engine, f"{self._network}.{host}"
        run_checked(engine, "build", "--tag", container, "-", stdin_text=_CONTAINERFILE.format(image=system))
        identity_options = [f"--name={container}", f"--hostname={host}", f"--network={self._network}"]
        run_checked(engine, "run", "--detach", "--privileged", "--tmpfs=/run", *identity_options, container)
        run_checked(engine, "cp", self._state_directory / "host_key", f"{container}:/etc/ssh/test_host_key")
        run_checked(engine, "cp", self._state_directory / "admin.pub", f"{container}:/etc/ssh/test_admin.pub")
        run_checked(engine, "exec", container, "sh", "-c", f"chown root: /etc/ssh/test_*\n{_SSH_SETUP_SCRIPT}")
        return shlex.join([engine, "exec", "--interactive", container, "/usr/sbin/sshd", "-i"])

    def stop_host(self, host: str) -> None:
        subprocess.run([self._engine, "rm", "--force", f"{self._network}.{host}"], capture_output=True, check=False)

    def remove_network(self) -> None:
        subprocess.run([self._engine, "network", "rm", self._network], capture_output=True, check=False)
