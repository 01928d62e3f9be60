"""Rules for how accounts authenticate."""

from __future__ import annotations

from ...controls.hardening import settings
from ...database.accounts import Account
from ...database.password_hashes import NATIVE_PLUGIN, OLD_PLUGIN, SALTED_PLUGINS, compute_unsalted_hash, is_hash_of
from ...errors import TargetError
from ...sql import SqlError
from ..context import AuditContext
from ..rule import CheckResult, check_variables, define_rule, fail_if_any

_TOP_PASSWORDS = ("password", "root", "mysql", "admin", "123456", "secret", "changeme", "test")
_COMMON_PASSWORDS = (
    *_TOP_PASSWORDS,
    *("mariadb", "database", "db", "dba", "sql", "user", "guest", "default", "master", "backup", "replication"),
    *("pass", "passwd", "passw0rd", "p@ssw0rd", "p@ssword", "toor", "welcome", "letmein", "qwerty", "abc", "dev"),
    *("1234", "12345", "12345678", "123456789", "111111", "000000", "example", "demo", "temp", "my-secret-pw"),
)
_PASSWORD_SUFFIXES = ("", "1", "12", "123", "1234", "!", "1!", "123!", "@123")
_MAX_SALTED_HASHES = 300  # salted hashes are slow by design
_CLEARTEXT_PLUGINS = ("pam", "auth_pam", "auth_pam_compat", "authentication_pam", "authentication_ldap_simple")
_ER_OPTION_PREVENTS_STATEMENT = 1290


@define_rule("authentication.enforced", "critical", "Restart the server without skip-grant-tables.")
def check_authentication_enforced(context: AuditContext) -> CheckResult:
    try:
        context.session.run("SHOW GRANTS")
    except SqlError as error:
        if error.code != _ER_OPTION_PREVENTS_STATEMENT:
            raise
        return CheckResult(False, "the server runs with skip-grant-tables, and lets anyone do anything")
    return CheckResult(True, "the grant tables are in force")


@define_rule("authentication.weak-password", "critical", "Change these passwords.")
def check_weak_password(context: AuditContext) -> CheckResult:
    """Compare the stored hashes with common passwords and each account's user name. No login is attempted."""
    stored_methods = [
        (account, method)
        for account in context.accounts
        for method in (*account.methods, *account.retained_methods)
        if method.auth_string
    ]
    guesses = {
        f"{word}{suffix}".encode()
        for stem in _COMMON_PASSWORDS
        for word in _list_case_variants(stem)
        for suffix in _PASSWORD_SUFFIXES
    }
    unsalted_plugins = {NATIVE_PLUGIN, "ed25519"} & {method.plugin for _unused, method in stored_methods}
    common_hashes = {compute_unsalted_hash(plugin, guess) for plugin in unsalted_plugins for guess in guesses}
    weak_accounts = [
        account
        for account, method in stored_methods
        if method.plugin in unsalted_plugins
        if method.auth_string in common_hashes
        or any(is_hash_of(method, name.encode()) for name in _list_case_variants(account.user))
    ]
    salted_methods = [(account, method) for account, method in stored_methods if method.plugin in SALTED_PLUGINS]
    salted_methods.sort(key=lambda pair: (pair[0].user != "root", not pair[0].is_remote))
    tested_methods = (
        salted_methods if context.is_thorough else salted_methods[: _MAX_SALTED_HASHES // (len(_TOP_PASSWORDS) + 3)]
    )
    for account, method in tested_methods:
        if any(is_hash_of(method, guess.encode()) for guess in {*_list_case_variants(account.user), *_TOP_PASSWORDS}):
            weak_accounts.append(account)
    limit_note = f"{len(tested_methods)} of {len(salted_methods)} salted hashes were tried; --thorough tries them all"
    is_partial = len(tested_methods) < len(salted_methods)
    if is_partial and not weak_accounts:
        raise TargetError(f"none was found, but only {limit_note}")
    if not weak_accounts and (old_accounts := _list_accounts_using(context, OLD_PLUGIN)):
        raise TargetError(f"none was found, but the pre-4.1 hash of {old_accounts[0]} cannot be tried")
    failure_prefix = "a common password, or the account's name" + (f" ({limit_note})" if is_partial else "")
    return fail_if_any(
        dict.fromkeys(weak_accounts), failure_prefix, "no stored hash is of a common password or the account's name"
    )


@define_rule("authentication.password-validation", "medium", "Load a password validation plugin.", "hardening: on")
def check_password_validation(context: AuditContext) -> CheckResult:
    return CheckResult(*settings.check_password_validation(context.variables))


@define_rule(
    "authentication.old-hashes", "high", "Set secure_auth on and old_passwords off, and set these passwords again."
)
def check_old_hashes(context: AuditContext) -> CheckResult:
    if context.variables.keys() & {"secure_auth", "old_passwords"}:
        variables_result = check_variables(context, secure_auth=("ON",), old_passwords=("OFF", "0"))
        if not variables_result.passed:
            return variables_result
    return fail_if_any(
        _list_accounts_using(context, OLD_PLUGIN), "a pre-4.1 hash", "no pre-4.1 hash is stored or accepted"
    )


@define_rule(
    "authentication.weak-plugin", "low", "Move them to caching_sha2_password on MySQL, ed25519 or parsec on MariaDB."
)
def check_weak_plugin(context: AuditContext) -> CheckResult:
    violations = _list_accounts_using(context, NATIVE_PLUGIN, "sha256_password")
    return fail_if_any(violations, "unsalted SHA-1, or the deprecated sha256_password", "no account has such a hash")


@define_rule("authentication.cleartext", "high", "Require TLS of these accounts.", "tls: required")
def check_cleartext_passwords(context: AuditContext) -> CheckResult:
    if context.variables.get("require_secure_transport") == "ON":
        return CheckResult(True, "require_secure_transport is ON")
    violations = (
        account
        for account in context.accounts
        if account.is_remote and not account.requires_tls
        if any(method.plugin in _CLEARTEXT_PLUGINS for method in account.methods)
    )
    return fail_if_any(
        violations, "may send a PAM or LDAP password in clear", "no remote PAM or LDAP account goes without TLS"
    )


@define_rule(
    "authentication.second-factor", "medium", "Ask for a one-time code, or a client certificate.", "auth: totp"
)
def check_second_factor(context: AuditContext) -> CheckResult:
    remote_accounts = [account for account in context.accounts if account.is_remote and account.relies_on_password]
    violations = context.grants.find_holders("SUPER", remote_accounts)
    return fail_if_any(
        violations, "SUPER from another host, on a password alone", "no remote SUPER relies on a stored password"
    )


def _list_case_variants(word: str) -> set[str]:
    return {word, word.upper(), word.capitalize()}


def _list_accounts_using(context: AuditContext, *plugins: str) -> list[Account]:
    """Return the accounts that store a hash for one of `plugins`."""
    # MariaDB stores "invalid" for an account that has only its socket login.
    return [
        account
        for account in context.accounts
        if any(method.plugin in plugins and method.auth_string not in (b"", b"invalid") for method in account.methods)
    ]
