"""The hardening role, at each stage from check mode to off, on an insecure server of each flavour."""

import json
import stat
import sys
from dataclasses import dataclass, replace

import pytest
import yaml

from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening import plan
from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening.control import HardeningControl
from ansible_collections.labkit.lab.plugins.module_utils.database.accounts import list_violations, read_accounts
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session, SqlError
from ansible_collections.labkit.lab.plugins.modules import hardening_apply, hardening_options_info, hardening_proof
from tests.support import ROOT
from tests.support.cli import Labkit
from tests.support.plain_servers import (
    FLAVOURS,
    open_test_database,
    read_role_variables,
    restart_server,
    run_plain_server,
    run_sql,
    write_options,
)

PASSWORD = "Aa1 '\"\\%s`{{ 7 * 7 }}$(id)#;-tail"
SHOP = {"name": "shop", "host": "127.0.0.1", "database": "shop_eu", "access": "write", "password": PASSWORD}
POLICY = {"password_length": 12, "keep_accounts": [], "test_database": "drop_if_empty", "accounts": []}
REMOVED = {"@localhost", "open@%", "root@%", "it's%@10.0.0.1", "cipher@%"}
KEPT_ACCOUNTS = {"root@localhost", "lab@127.0.0.1", "unix@localhost", "certified@%", "kept@%", "definer@%"}
INSECURE_STATEMENTS = {
    "mariadb": {"plugin_load_add": "auth_pam_v1"},
    "mysql": {"plugin_load_add": "auth_socket.so", "local_infile": True, "secure_file_priv": ""},
}


@dataclass
class HardeningStages:
    server: Server
    proofs: dict
    accounts: dict
    output: dict


def run_hardening_proof(server, level):
    proof = Proof()
    hardening_proof.probe_server(proof, server, {"level": level})
    return proof.build_outcome()


def list_account_names(server):
    with server.admin() as admin:
        return {str(account) for account in read_accounts(admin, server.flavour)}


def add_insecure_accounts(server):
    is_mariadb = server.flavour == "mariadb"
    run_sql(
        server,
        "CREATE USER ''@localhost, open@'%', kept@'%', definer@'%', `it's%`@'10.0.0.1'",
        f"CREATE USER root@'%' IDENTIFIED BY '{server.read_admin_options()['password']}'",
        f"CREATE USER unix@localhost IDENTIFIED WITH {'unix_socket' if is_mariadb else 'auth_socket'}",
        "CREATE USER certified@'%' REQUIRE SUBJECT '/CN=certified'",
        "CREATE USER cipher@'%' REQUIRE CIPHER 'TLS_AES_256_GCM_SHA384'",
        "GRANT SELECT ON lab.* TO definer@'%', open@'%'",
        "CREATE DEFINER = definer@'%' VIEW lab.answer AS SELECT 42",
        "CREATE DATABASE shop_eu",
        "CREATE DATABASE shopXeu",
    )
    if is_mariadb:
        run_sql(server, "CREATE USER pam@'%' IDENTIFIED VIA pam")
    open_test_database(server)
    server.datadir.chmod(0o755)


def apply_role(user, server, level, *options):
    secret = f"!unsafe {json.dumps(PASSWORD)}"
    variables = {
        "labkit_server": server.to_fact(),
        "ansible_python_interpreter": sys.executable,
        "hardening_level": level,
        "hardening_keep_accounts": ["kept@%"],
        "hardening_accounts": [SHOP | {"password": "SECRET"}],
    }
    play = {"hosts": "localhost", "connection": "local", "vars": variables, "roles": ["labkit.lab.hardening"]}
    (user.directory / "play.yml").write_text(yaml.safe_dump([play]).replace("SECRET", secret))
    process = user.run_command("ansible-playbook", "-i", "localhost,", user.directory / "play.yml", *options, cwd=ROOT)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


@pytest.fixture(scope="module", params=FLAVOURS)
def stages(request, tmp_path_factory):
    """Neglected, checked, hardened, hardened again, and switched off. The levels are YAML's bare on and off."""
    user = Labkit(tmp_path_factory.mktemp("user"))
    options = INSECURE_STATEMENTS[request.param] | {"general_log": True}
    with run_plain_server(
        tmp_path_factory.mktemp("h"), request.param, prepare=lambda s: write_options(s, options, "10.cnf")
    ) as server:
        add_insecure_accounts(server)
        stages = HardeningStages(
            server, {"insecure": run_hardening_proof(server, "on")}, {"insecure": list_account_names(server)}, {}
        )
        for stage, level, *flags in (("check", True, "--check"), ("on", True, "-vvv"), ("again", "on"), ("off", False)):
            stages.output[stage] = apply_role(user, server, level, *flags)
            stages.accounts[stage] = list_account_names(server)
            if stage in ("on", "off"):
                stages.proofs[stage] = {level: run_hardening_proof(server, level) for level in ("on", "off")}
        yield stages


class TestRole:
    def test_the_proof_sees_each_forbidden_thing_allowed_on_a_insecure_server(self, stages):
        proof = stages.proofs["insecure"]
        refused = {attempt for attempt, allowed in proof["details"]["allowed"].items() if not allowed}
        by_default = {"a table behind a symbolic link"} if stages.server.flavour == "mysql" else set()
        assert refused == {"a reader's write", "a reader's look at mysql.user", *by_default}
        assert proof["status"] == "fail"
        for evidence in ("root@% is remote root", "the database test exists", "data (mode 0755)"):
            assert evidence in proof["evidence"]

    def test_check_mode_lists_what_a_real_run_removes_and_removes_nothing(self, stages):
        assert stages.accounts["check"] == stages.accounts["insecure"]
        assert stages.accounts["insecure"] - stages.accounts["on"] == REMOVED
        assert stages.output["check"].count("- remove ") == len(REMOVED)
        assert all(f"remove {name} (" in stages.output["check"] for name in REMOVED)

    def test_socket_pam_certificate_and_kept_accounts_survive(self, stages):
        assert stages.accounts["on"] >= KEPT_ACCOUNTS | ({"pam@%"} if stages.server.flavour == "mariadb" else set())

    def test_a_definer_is_locked_and_its_view_still_works(self, stages):
        assert run_sql(stages.server, "SELECT * FROM lab.answer") == [(42,)]
        with pytest.raises(SqlError, match="locked"):
            stages.server.client(user="definer", password="", unix_socket=str(stages.server.socket))

    def test_hardened_it_allows_only_the_account_that_was_kept(self, stages):
        proof = stages.proofs["on"]["on"]
        assert proof["evidence"] == "allowed: a login with no password; kept@% is passwordless"
        assert stages.proofs["on"]["off"]["evidence"] == "a login with no password was allowed"

    def test_a_second_run_changes_nothing(self, stages):
        assert "changed=0" in stages.output["again"]

    def test_off_removes_its_options_and_nothing_else(self, stages):
        assert stages.proofs["off"]["off"]["evidence"] == "a weak password was allowed"
        assert stages.accounts["off"] == stages.accounts["on"]
        assert stat.S_IMODE(stages.server.datadir.stat().st_mode) == 0o750
        assert "=" not in (stages.server.option_dir / "50-hardening.cnf").read_text()

    def test_a_removed_account_can_be_restored_from_the_private_record(self, stages):
        record = stages.server.home / plan.REMOVED_ACCOUNTS_FILE
        assert stat.S_IMODE(record.stat().st_mode) == 0o600
        run_sql(stages.server, *(line for line in record.read_text().splitlines() if "open" in line))
        with stages.server.client(user="open", password="", unix_socket=str(stages.server.socket)) as session:
            assert session.fetch_value("SELECT * FROM lab.answer") == 42
        run_sql(stages.server, "DROP USER open@'%'")

    def test_an_application_has_its_database_and_no_more(self, stages):
        with stages.server.client(user="shop", password=PASSWORD) as shop:
            shop.run("USE shop_eu")
            for statement in ("USE shopXeu", "CREATE TABLE t (i INT)", "SELECT 1 FROM mysql.user"):
                with pytest.raises(SqlError, match="denied"):
                    shop.run(statement)

    def test_its_password_is_in_no_output_and_no_file_of_the_server(self, stages):
        assert not [stage for stage, output in stages.output.items() if "#;-tail" in output]
        files = [path for path in stages.server.home.rglob("*") if path.is_file()]
        assert [path.name for path in files if b"CREATE DATABASE shop_eu" in path.read_bytes()]
        assert not [path.name for path in files if b"#;-tail" in path.read_bytes()]

    def test_an_application_loses_what_it_was_given_since_and_takes_a_new_password(self, stages):
        server = stages.server
        grants = ("GRANT FILE ON *.*", "GRANT SELECT ON lab.answer", "GRANT extra", "GRANT PROXY ON root@localhost")
        run_sql(server, "CREATE ROLE extra", *(f"{grant} TO shop@'127.0.0.1'" for grant in grants))
        reader = SHOP | {"access": "read", "password": "Another-password-1"}
        policy = POLICY | {"server": server.to_fact(), "keep_accounts": ["kept@%"], "accounts": [reader]}
        assert len(hardening_apply.run_task(policy, False)["changes"]) == 2
        with server.client(user="shop", password=reader["password"]) as shop:
            _usage, grant = (line for (line,) in shop.run("SHOW GRANTS"))
        assert grant.startswith(r"GRANT SELECT, SHOW VIEW ON `shop\_eu`.*")

    @pytest.mark.parametrize(
        ("policy", "message"),
        [
            ({"keep_accounts": ["'kept'@'%'"]}, "there is no account"),
            ({"accounts": [SHOP | {"password": "short"}]}, "needs 12 characters"),
            ({"accounts": [SHOP | {"database": "mysql"}]}, "other than the server's own"),
            ({"accounts": [SHOP | {"name": "root"}]}, "other than root"),
            ({"accounts": [SHOP, SHOP]}, "listed twice"),
            ({"file_dir": "/"}, "holds the datadir"),
            ({"file_dir": "/no/such/place"}, "not the full path of a directory"),
            ({"password_length": 4}, "from 8 to 32"),
        ],
    )
    def test_bad_input_is_refused_before_the_options_are_written(self, stages, policy, message):
        with pytest.raises(TargetError, match=message):
            get_managed_options(stages.server, policy)

    def test_a_test_database_with_a_table_stops_the_role(self, stages):
        run_sql(stages.server, "CREATE DATABASE test", "CREATE TABLE test.precious (i INT)")
        with pytest.raises(TargetError, match="holds tables"):
            get_managed_options(stages.server)
        for choice, left in (("keep", [("test",)]), ("drop", [])):
            policy = {"server": stages.server.to_fact(), "test_database": choice, "keep_accounts": ["kept@%"]}
            hardening_apply.run_task(POLICY | policy, False)
            assert run_sql(stages.server, "SHOW DATABASES LIKE 'test'") == left

    def test_a_real_server_keeps_its_modes_and_its_safe_directory(self, stages, tmp_path):
        write_options(stages.server, {"sql_mode": "ANSI_QUOTES", "secure_file_priv": tmp_path})
        restart_server(stages.server)
        options = get_managed_options(stages.server)
        assert {"ANSI_QUOTES", "STRICT_ALL_TABLES"} <= set(options["sql_mode"].split(","))
        assert options["secure_file_priv"] == str(tmp_path)
        control, proof = build_managed_control(stages.server), Proof()
        with control.server.admin() as admin:
            control.verify_options(proof, admin)
        outcome = proof.build_outcome()
        assert outcome["status"] == "fail" and "local_infile is ON" in outcome["evidence"]

    def test_the_administrator_is_never_removed(self, stages, monkeypatch):
        run_sql(stages.server, "ALTER USER root@localhost IDENTIFIED BY ''")
        monkeypatch.setattr(Server, "admin", lambda server: Session(unix_socket=str(server.socket), user="root"))
        try:
            with pytest.raises(TargetError, match="would lock you out"):
                hardening_apply.run_task(POLICY | {"server": stages.server.to_fact()}, False)
            assert "root@localhost" in list_account_names(stages.server)
        finally:
            run_sql(
                stages.server,
                f"ALTER USER root@localhost IDENTIFIED BY '{stages.server.read_admin_options()['password']}'",
            )


def describe_as_managed(server):
    return replace(server, is_lab=False, login_file=str(server.admin_file)).to_fact()


def build_managed_control(server, policy=None):
    return HardeningControl(
        Server.from_fact(describe_as_managed(server)), POLICY | {"level": "on"} | (policy or {}), {}
    )


def get_managed_options(server, policy=None):
    """Plan the changes, as the role's preflight does, and then compute the options."""
    with server.admin() as admin:
        build_managed_control(server, policy).list_changes(admin, None)
    flavour = read_role_variables("hardening")["__hardening_flavours"][server.flavour]
    arguments = {"server": describe_as_managed(server), "flavour": flavour, "file_dir": None}
    return hardening_options_info.run_task(POLICY | arguments | (policy or {}), False)["options"]


def test_an_empty_password_is_seen_in_an_ed25519_key_and_as_a_second_method(tmp_path):
    with run_plain_server(tmp_path, "mariadb") as server, server.admin() as admin:
        admin.run("INSTALL SONAME 'auth_ed25519'")
        admin.run("CREATE FUNCTION ed25519_password RETURNS STRING SONAME 'auth_ed25519.so'")
        for name, password in (("empty", ""), ("set", "x")):
            key = admin.fetch_value("SELECT ed25519_password(%s)", password).decode()
            admin.run("CREATE USER %s IDENTIFIED VIA ed25519 USING %s", name, key)
        admin.run("CREATE USER either IDENTIFIED VIA unix_socket OR mysql_native_password")
        assert [account.user for account in read_accounts(admin, "mariadb") if list_violations(account)] == [
            "either",
            "empty",
        ]
