"""Rules for unsafe defaults and data integrity."""

from __future__ import annotations

from ...controls.hardening import default_database, settings
from ...errors import TargetError
from ...option_files import is_on
from ..context import AuditContext
from ..rule import CheckResult, check_variables, define_rule, fail_if_any


@define_rule(
    "defaults.test-database", "medium", "Drop the database test, and the grants that open it.", "hardening: on"
)
def check_test_database(context: AuditContext) -> CheckResult:
    violations = ["the database test"] if default_database.has_test_database(context.session) else []
    if not violations:
        context.require_privilege("SELECT")
    try:
        violations += [
            f"every account's access to {name}" for name in default_database.list_public_grants(context.session)
        ]
    except TargetError:
        if not violations:
            raise
    return fail_if_any(violations, "present", "there is no test database, and no grant that opens one")


@define_rule("defaults.local-infile", "medium", "Set local_infile off.", "hardening: on")
def check_local_infile(context: AuditContext) -> CheckResult:
    return CheckResult(*settings.check_local_infile(context.variables))


@define_rule("defaults.file-access", "high", "Limit secure_file_priv to a directory of its own.", "hardening: on")
def check_file_access(context: AuditContext) -> CheckResult:
    return CheckResult(*settings.check_secure_file_priv(context.variables))


@define_rule("defaults.symbolic-links", "medium", "Set skip-symbolic-links.", "hardening: on")
def check_symbolic_links(context: AuditContext) -> CheckResult:
    return CheckResult(*settings.check_symbolic_links(context.variables))


@define_rule("defaults.suspicious-udfs", "medium", "Remove allow-suspicious-udfs from the server's options.")
def check_suspicious_udfs(context: AuditContext) -> CheckResult:
    if "allow_suspicious_udfs" in context.variables:
        return check_variables(context, allow_suspicious_udfs=("OFF",))
    process, groups = context.process, context.flavour.list_option_groups(context.variables["version"])
    options = {**process.option_files.get_values(groups), **process.arguments}
    is_allowed = is_on(options.get("allow-suspicious-udfs", "0"))
    return CheckResult(
        not is_allowed, f"allow-suspicious-udfs is {'on' if is_allowed else 'off'} in the server's options"
    )


@define_rule("defaults.implicit-accounts", "medium", "Add NO_AUTO_CREATE_USER to sql_mode.", "hardening: on")
def check_implicit_accounts(context: AuditContext) -> CheckResult:
    if not context.variables["version"].startswith(context.flavour.implicit_accounts_version_prefix):
        return CheckResult(True, "GRANT never makes an account on this server")
    is_set = "NO_AUTO_CREATE_USER" in context.variables["sql_mode"].split(",")
    return CheckResult(is_set, f"sql_mode {'has' if is_set else 'lacks'} NO_AUTO_CREATE_USER")


@define_rule("defaults.show-databases", "low", "Set skip-show-database, and grant SHOW DATABASES where it is needed.")
def check_show_databases(context: AuditContext) -> CheckResult:
    return check_variables(context, skip_show_database=("ON",))


@define_rule("defaults.listen-address", "low", "Set bind_address to the addresses that clients use.")
def check_listen_address(context: AuditContext) -> CheckResult:
    if context.variables["skip_networking"] == "ON":
        return CheckResult(True, "skip_networking is ON")
    addresses = context.variables["bind_address"]
    is_wildcard = bool({"", "*", "0.0.0.0", "::"} & set(addresses.split(",")))
    return CheckResult(not is_wildcard, f"the server listens on {'every address' if is_wildcard else addresses}")


@define_rule(
    "integrity.sql-mode", "medium", "Add STRICT_ALL_TABLES and NO_ENGINE_SUBSTITUTION to sql_mode.", "hardening: on"
)
def check_sql_mode(context: AuditContext) -> CheckResult:
    return CheckResult(*settings.check_strict_mode(context.variables))


@define_rule("integrity.durable-commits", "medium", "Set innodb_flush_log_at_trx_commit to 1: a crash loses commits.")
def check_durable_commits(context: AuditContext) -> CheckResult:
    return check_variables(context, innodb_flush_log_at_trx_commit=("1", "3"))


@define_rule("integrity.durable-binlog", "medium", "Set sync_binlog to 1: a crash leaves replicas and backups behind.")
def check_durable_binlog(context: AuditContext) -> CheckResult:
    if context.variables["log_bin"] == "OFF":
        return CheckResult(True, "there is no binary log")
    if context.variables.get("binlog_storage_engine"):  # InnoDB's redo log then makes it durable
        return check_durable_commits.check(context)
    return check_variables(context, sync_binlog=("1",))


@define_rule(
    "integrity.doublewrite", "medium", "Set innodb_doublewrite on, unless the storage writes pages atomically."
)
def check_doublewrite(context: AuditContext) -> CheckResult:
    return check_variables(context, innodb_doublewrite=("ON", "DETECT_AND_RECOVER"))
