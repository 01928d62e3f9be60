"""Runs the audit's rules: on one server through a direct connection, or on an inventory's hosts through Ansible."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.audit.context import AuditContext
from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import AuditRecord, audit_server
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from labkit.errors import BadInputError
from labkit.server_access import query_inventories


def audit_over_connection(
    login: ClientLogin, administrators: Sequence[str], is_thorough: bool
) -> dict[str, AuditRecord]:
    """Audit the server of `login`. Return its findings, keyed by its address."""
    try:
        session = login.connect()
    except TargetError as error:
        raise BadInputError(str(error)) from None
    try:
        with session:
            return {str(login): audit_server(AuditContext(login, session, administrators, is_thorough))}
    except TargetError as error:
        raise BadInputError(f"{login} could not be audited: {error}") from None


def audit_inventories(
    inventories: Sequence[Path], options: Mapping[str, str | None], administrators: Sequence[str], is_thorough: bool
) -> tuple[dict[str, AuditRecord], dict[str, str]]:
    """Audit the hosts of `inventories` that `options` select. Return the findings by host, and the errors by host."""
    request = {**options, "administrators": administrators, "thorough": is_thorough}
    return query_inventories("internal_audit.yml", inventories, "labkit_audit", request, AuditRecord)
