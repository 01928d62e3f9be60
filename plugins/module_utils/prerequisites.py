"""Checking a machine's prerequisites without fetching anything, and naming the command that supplies a missing one."""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import TargetError
from .lab import network_link
from .software import lmbench, server_builds, tools
from .software.cache import NotCachedError, ReadOnlySoftwareCache
from .system import processes

_INSTALL_COMMANDS = {"apt-get": "sudo apt-get install", "dnf": "sudo dnf install"}
# For each sysctl: the value that forbids user namespaces, and a value that allows them.
_NAMESPACE_SYSCTLS = {
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "user.max_user_namespaces": ("0", "10000"),
}


@dataclass(frozen=True)
class PrerequisiteResult:
    """The result of checking one prerequisite. The field names are the keys in the result of prerequisites_info."""

    name: str
    status: str  # "ready", "on demand" or "missing"
    detail: str
    fix: str = ""  # a shell command, or a shell comment, that says how to supply a missing prerequisite


class PrerequisiteChecker:
    """Checks each prerequisite on this machine.

    `packages` holds the distribution's packages for each prerequisite, which labkit installs itself if
    `installs_packages` is set. `remedies` covers the other prerequisites, by package manager.
    """

    def __init__(
        self,
        cache_dir: Path,
        packages: Mapping[str, Sequence[str]],
        remedies: Mapping[str, Mapping[str, str]],
        *,
        installs_packages: bool = False,
    ) -> None:
        self._cache_dir, self._cache = cache_dir, ReadOnlySoftwareCache(cache_dir)
        self._packages, self._remedies, self._installs_packages = packages, remedies, installs_packages
        self._package_manager = next((name for name in _INSTALL_COMMANDS if shutil.which(name)), "")

    def check_cache(self) -> PrerequisiteResult:
        """Check that the cache directory, or its nearest parent that exists, is writable and allows execution."""
        directory = next(path for path in (self._cache_dir, *self._cache_dir.parents) if os.access(path, os.F_OK))
        fix = "export XDG_CACHE_HOME=DIRECTORY  # one that you can write to and run programs from"
        if not directory.is_dir() or not os.access(directory, os.W_OK):
            return PrerequisiteResult("cache", "missing", f"{directory} is not a directory that can be written", fix)
        if os.statvfs(directory).f_flag & os.ST_NOEXEC:
            return PrerequisiteResult("cache", "missing", f"{directory} is mounted noexec", fix)
        free_gibibytes = shutil.disk_usage(directory).free / 2**30
        return PrerequisiteResult("cache", "ready", f"{self._cache_dir}, {free_gibibytes:,.1f} GiB free")

    def check_root(self, sudo_error: str) -> PrerequisiteResult:
        """Check for systemd and sudo, which a real host needs instead of a cache. `sudo_error` is "" if sudo works."""
        if not Path("/run/systemd/system").is_dir():
            return PrerequisiteResult(
                "root", "missing", "systemd is not running", "# use a host that boots with systemd"
            )
        if sudo_error:
            return PrerequisiteResult(
                "root", "missing", sudo_error, "# allow this user sudo, or set ansible_become_password"
            )
        return PrerequisiteResult("root", "ready", "sudo works, and systemd is running")

    def check_server(self, flavour: str, source: server_builds.ServerSource) -> PrerequisiteResult:
        try:
            build = server_builds.obtain_server_build(
                flavour, "", None, {**source, "needs_private_prefix": False}, self._cache
            )
        except NotCachedError:
            if "conda" in source and importlib.util.find_spec("rattler"):
                return PrerequisiteResult(flavour, "on demand", "from conda-forge")
            return self._build_uninstalled_result(flavour, has_debs="debs" in source)
        except (TargetError, OSError) as error:
            return self._build_missing_result(flavour, str(error))
        return PrerequisiteResult(flavour, "ready", f"{build.version} in {build.basedir}")

    def check_tool(self, name: str, source: tools.ToolSource) -> PrerequisiteResult:
        wrappers = sorted(self._cache.directory.glob(f"{name}/run/*")) if self._cache.has_entry(name) else []
        for program in (*tools.list_installed_programs(name, source), *map(str, wrappers)):
            try:
                return PrerequisiteResult(name, "ready", tools.read_tool_version(program, source))
            except (TargetError, OSError):
                continue
        if wrappers:
            return self._build_missing_result(name, "the copy in the cache does not run")
        return self._build_uninstalled_result(name, has_debs="debs" in source)

    def check_lmbench(self) -> PrerequisiteResult:
        try:
            return PrerequisiteResult("lmbench", "ready", lmbench.obtain_lmbench(self._cache)[1])
        except NotCachedError:
            if self._package_manager == "apt-get":
                return PrerequisiteResult("lmbench", "on demand", "from this machine's apt sources")
            return PrerequisiteResult("lmbench", "missing", "not installed", f"# {lmbench.INSTALL_INSTRUCTIONS}")
        except TargetError as error:
            return PrerequisiteResult("lmbench", "missing", str(error))

    def check_user_namespaces(self) -> PrerequisiteResult:
        if not shutil.which("unshare"):
            return self._build_missing_result("namespaces", "unshare is not installed")
        try:
            processes.run_command(["unshare", "--map-root-user", "--mount", "true"])
        except TargetError as error:
            return PrerequisiteResult("namespaces", "missing", str(error), _get_namespace_fix())
        return PrerequisiteResult("namespaces", "ready", "a private user namespace can be made")

    def check_network_link(self) -> PrerequisiteResult:
        """Check that a rate-limited link can be created, by creating and destroying one."""
        with tempfile.TemporaryDirectory(prefix="labkit-doctor-") as directory:
            try:
                network_link.create_link(Path(directory), 10**8)
            except TargetError as error:
                if "iproute2" in str(error):
                    return self._build_missing_result("link", str(error))
                return PrerequisiteResult("link", "missing", str(error), _get_namespace_fix())
            finally:
                processes.stop_processes(processes.list_owned_pids(Path(directory)))
        return PrerequisiteResult("link", "ready", "a rate-limited link can be made")

    def _build_uninstalled_result(self, name: str, *, has_debs: bool) -> PrerequisiteResult:
        """Return "on demand" if labkit could install or unpack `name` itself, and otherwise "missing"."""
        if self._installs_packages and name in self._packages:
            return PrerequisiteResult(name, "on demand", f"the package {' '.join(self._packages[name])}")
        if has_debs and self._package_manager == "apt-get":
            return PrerequisiteResult(name, "on demand", "from this machine's apt sources")
        return self._build_missing_result(name, "not installed")

    def _build_missing_result(self, name: str, detail: str) -> PrerequisiteResult:
        """Return "missing", with the command that installs `name` on this machine."""
        remedies = self._remedies.get(name, {})
        packages = " ".join(self._packages.get(name, [])) or remedies.get(self._package_manager)
        if packages and self._package_manager:
            return PrerequisiteResult(name, "missing", detail, f"{_INSTALL_COMMANDS[self._package_manager]} {packages}")
        fallback = remedies.get("otherwise", f"# install {name} with this system's package manager")
        return PrerequisiteResult(name, "missing", detail, fallback.replace("PYTHON", shlex.quote(sys.executable)))


def _get_namespace_fix() -> str:
    for name, (forbidding_value, allowing_value) in _NAMESPACE_SYSCTLS.items():
        path = Path("/proc/sys", name.replace(".", "/"))
        if path.exists() and path.read_text().strip() == forbidding_value:
            return f"sudo sysctl {name}={allowing_value}"
    return "# run labkit outside the container or sandbox that forbids namespaces"
