"""Rules for the server's files and process. They need its Unix socket, and root or as the server's user."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...controls.hardening import file_permissions
from ...errors import TargetError
from ...secret_options import is_secret
from .. import confinement_queries
from ..context import AuditContext
from ..rule import CheckResult, define_rule, fail_if_any
from .encryption import list_key_files

SELINUX_ENFORCE = Path("/sys/fs/selinux/enforce")
_FORBIDDEN_FILE = "/etc/passwd"


@define_rule(
    "files.datadir", "high", "Have the server's user own the datadir, and close it to others.", "hardening: on"
)
def check_datadir_permissions(context: AuditContext) -> CheckResult:
    directory, socket = context.get_local_path("."), context.get_path(context.variables["socket"])
    violations = file_permissions.find_datadir_violations(directory, socket, context.process.uid)
    if not violations:
        _require_no_acl([directory])
    return fail_if_any(violations, "open to others", f"{directory} is the server's own, and closed to others")


@define_rule("files.logs", "medium", "Close the logs to other users.", "hardening: on")
def check_log_permissions(context: AuditContext) -> CheckResult:
    uid = context.process.uid
    return _check_private_files(file_permissions.list_log_files(context.variables), uid, "log")


@define_rule("files.keys", "high", "Close the key files to other users.")
def check_key_permissions(context: AuditContext) -> CheckResult:
    uid, tls_key = context.process.uid, context.variables.get("ssl_key")
    files = [path.resolve() for path in (*list_key_files(context), *([context.get_path(tls_key)] if tls_key else []))]
    return _check_private_files(files, uid, "key")


@define_rule(
    "files.options", "high", "Let only root write the option files, and no other user read a password in them."
)
def check_option_file_permissions(context: AuditContext) -> CheckResult:
    option_files = context.process.option_files
    files_with_secrets = {
        option.file.resolve()
        for option in option_files.options
        if is_secret(option.name, option.value) and not str(option.value).startswith("FILE:")
    }
    exposed = file_permissions.find_private_file_violations(sorted(files_with_secrets), context.process.uid)
    paths = [*option_files.files, *filter(Path.exists, option_files.included_directories)]
    violations = [*_list_non_root_writable(paths), *(f"{violation}, which holds a password" for violation in exposed)]
    if not violations:
        _require_no_acl(paths)
    return fail_if_any(
        violations, "not restricted to root", f"only root can write the {len(option_files.files)} option files"
    )


@define_rule(
    "files.plugins", "high", "Let only root write the plugin directory: the server runs whatever is put there."
)
def check_plugin_permissions(context: AuditContext) -> CheckResult:
    directory = context.get_local_path(context.variables["plugin_dir"])
    paths = [directory, *sorted(directory.glob("*.so"))]
    violations = list(_list_non_root_writable(paths))
    if not violations:
        _require_no_acl(paths)
    return fail_if_any(violations, "not restricted to root", f"only root can write {directory}")


@define_rule("process.user", "high", "Run the server as a user of its own, such as mysql.")
def check_process_user(context: AuditContext) -> CheckResult:
    uid = context.process.uid
    return CheckResult(uid != 0, f"the server runs as {f'uid {uid}' if uid else 'root'}")


@define_rule(
    "process.confinement",
    "medium",
    "Run the server under an enforcing SELinux or AppArmor policy.",
    "selinux: enforcing",
)
def check_confinement(context: AuditContext) -> CheckResult:
    """Check the label of the server's process, since an enforcing host may still leave the server unconfined."""
    labels = context.process.read_security_labels()
    for label in labels:
        if label.endswith((" (enforce)", " (kill)")):
            if confinement_queries.is_write_allowed_by_apparmor(label.rpartition(" (")[0], _FORBIDDEN_FILE):
                return CheckResult(False, f"the server's AppArmor profile lets it write {_FORBIDDEN_FILE}: {label}")
            return CheckResult(True, f"AppArmor confines the server: {label}")
        if ":mysqld_t:" in f"{label}:":
            is_enforcing = SELINUX_ENFORCE.read_text().strip() == "1"
            if is_enforcing and confinement_queries.is_permissive_domain(label):
                return CheckResult(False, f"the server is {label}, which is a permissive domain")
            return CheckResult(
                is_enforcing, f"the server is {label}, and SELinux is {'enforcing' if is_enforcing else 'permissive'}"
            )
    return CheckResult(
        False, f"neither SELinux nor AppArmor confines the server (label: {', '.join(labels) or 'none'})"
    )


@define_rule("process.alone", "low", "Give each server a host of its own.")
def check_other_servers(context: AuditContext) -> CheckResult:
    return fail_if_any(
        context.process.list_other_server_pids(), "other servers run here, as processes", "no other server runs here"
    )


@define_rule(
    "process.password-in-environment", "medium", "Put the password in a private option file, and unset MYSQL_PWD."
)
def check_password_in_environment(context: AuditContext) -> CheckResult:
    if "MYSQL_PWD" in os.environ:
        return CheckResult(False, "MYSQL_PWD is set where the audit runs")
    is_set = context.process.has_environment_variable("MYSQL_PWD")
    return CheckResult(
        not is_set, f"MYSQL_PWD is {'set for the server' if is_set else 'not set, here or for the server'}"
    )


def _check_private_files(files: list[Path], uid: int, kind: str) -> CheckResult:
    violations = file_permissions.find_private_file_violations(files, uid)
    if not violations:
        _require_no_acl([*files, *(path.parent for path in files)])
    return fail_if_any(violations, "open to others", f"every {kind} is private ({len(files)} found)")


def _require_no_acl(paths: Iterable[Path]) -> None:
    """Raise TargetError if one of `paths` has an access control list, which can grant more than its mode shows."""
    for path in paths:
        with suppress(FileNotFoundError):
            if "system.posix_acl_access" in os.listxattr(path):
                raise TargetError(
                    f"{path} has an access control list, which labkit does not evaluate", remedy="see getfacl"
                )


def _list_non_root_writable(paths: Iterable[Path]) -> Iterator[str]:
    """Describe each of `paths` that a user other than root can write."""
    for path in paths:
        status = path.stat()
        if status.st_uid or status.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if status.st_gid else 0)):
            yield f"{path} (mode {stat.S_IMODE(status.st_mode):04o}, owned by uid {status.st_uid})"
