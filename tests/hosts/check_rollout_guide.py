"""docs/rollout.md, run on a primary and a replica under a client that writes throughout."""

import re
import shutil
from dataclasses import dataclass

import pytest

from tests.hosts.clients import BackgroundClient, Writer
from tests.hosts.conftest import start_replicated_servers
from tests.hosts.replication import APP_PASSWORD
from tests.support import ROOT
from tests.support.manual import read_code_blocks
from tests.support.waiting import wait_until


@dataclass
class GuideRun:
    writer: Writer
    report: BackgroundClient
    output: str
    restart_counts: list  # of each playbook run, for each server
    states: list  # after each playbook run


@pytest.fixture(scope="module")
def servers(request):
    servers = start_replicated_servers(request, "mariadb")
    servers.primary.run_sql(f"CREATE USER old_report@'%' IDENTIFIED BY '{APP_PASSWORD}'")
    for database in servers.hosts:
        database.run_shell("useradd alice && echo alice:unix | chpasswd")
    return servers


def run_command(labkit, command, shown_lines):
    """Run `command`, check that its output has `shown_lines`, in which … matches anything, and return the output."""
    result = labkit.run_command("sh", "-c", command, ANSIBLE_CONFIG=str(ROOT / "ansible.cfg"))
    output = " ".join((result.stdout + result.stderr).split())
    assert bool(result.returncode) == any("would break" in line for line in shown_lines), output
    for line in shown_lines:
        assert re.search(".*".join(map(re.escape, line.strip().split("…"))), output), f"{line!r} is not in {output}"
    return output


@pytest.fixture(scope="module")
def guide(servers, module_labkit):
    directory = module_labkit.directory
    shutil.copy(servers.fleet.inventory, directory / "hosts.ini")
    with (
        Writer(servers.fleet, directory / "app.cnf") as writer,
        BackgroundClient(servers.fleet, "old_report") as report,
    ):
        wait_until(lambda: writer.acknowledged_ids, timeout=30)
        run = GuideRun(writer, report, "", [], [])
        for language, text in read_code_blocks("rollout.md"):
            if language != "console":
                (directory / text.splitlines()[0].removeprefix("# ")).write_text(text)
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown_lines = step.splitlines()
                starts = servers.count_starts()
                run.output += run_command(module_labkit, command, shown_lines)
                row_count = len(writer.acknowledged_ids)
                wait_until(lambda row_count=row_count: len(writer.acknowledged_ids) > row_count, timeout=30)
                if command.startswith("ansible-playbook"):
                    run.restart_counts.append(
                        [after - before for before, after in zip(starts, servers.count_starts(), strict=True)]
                    )
                    run.states.append(
                        servers.read_channel() | {"read_only": servers.replica.run_sql("SELECT @@read_only")}
                    )
    return run


def test_guide_loses_no_acknowledged_row_and_checksums_agree(servers, guide):
    servers.wait_until_in_sync()
    assert len(guide.writer.acknowledged_ids) > 1000
    assert [guide.writer.find_lost_ids(database) for database in servers.hosts] == [set(), set()]


def test_guide_refuses_only_the_client_that_preflight_named(guide):
    assert guide.writer.refusals == []
    assert guide.report.refusals and "Allowed to break: tls: old_report@%" in guide.output


def test_guide_restarts_each_server_at_most_once_in_each_play(guide):
    # --check, offered, every control, a new generation, its predecessor retired, lowered levels, off
    assert guide.restart_counts == [[count, count] for count in (0, 1, 1, 0, 1, 1, 1)]


def test_guide_leaves_replica_replicating_and_read_only_after_each_play(guide):
    assert {
        (state["Replica_IO_Running"], state["Replica_SQL_Running"], state["read_only"]) for state in guide.states
    } == {("Yes", "Yes", "1")}
    assert [state["Source_SSL_Verify_Server_Cert"] for state in guide.states] == ["No", *["Yes"] * 5, "No"]


def test_probes_leave_nothing_behind_and_stay_out_of_binary_log(servers, guide):
    for database in servers.hosts:
        assert database.find_probe_remains() == ""
        logs = database.run_sql("SHOW BINARY LOGS").split()[::2]
        events = "".join(database.run_sql(f"SHOW BINLOG EVENTS IN '{log}'") for log in logs)
        assert "old_report" in events
        assert not re.search("labkit|alice|REQUIRE|STATISTICS", events)


def test_controller_holds_no_private_key_of_a_host(servers, guide, module_labkit):
    controller_files = "".join(path.read_text() for path in (module_labkit.directory / "ca").rglob("*.pem"))
    for database in servers.hosts:
        key_lines = database.run_shell(f"tail -qn2 {database.home}/tls/*-key.pem | grep -v KEY").split()
        assert key_lines and not any(line in controller_files + guide.output for line in key_lines)
        assert database.run_shell(f"ls {database.home}/tls | grep ca-key || true") == ""
