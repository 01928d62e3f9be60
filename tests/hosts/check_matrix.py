"""`labkit matrix run -i` over two hosts, one of which is killed during the run."""

import json
import os
import time
from compression import zstd

import pytest

from tests.hosts.fleet import SYSTEMS, Fleet

MATRIX = """
variants: {baseline: {}, tls: {tls: required}}
workloads: {name: sql, load: dump.sql.zst, queries: queries.sql, threads: 1}
precision: 0.01%
"""


@pytest.fixture(scope="module")
def fleet(request):
    fleet = Fleet(f"matrix-{os.getpid()}")
    request.addfinalizer(fleet.down)
    fleet.up(SYSTEMS[:1] * 2)
    return fleet


def count_blocks(run_directory, machine):
    records = run_directory / "records.jsonl"
    lines = records.read_text().split("\n")[:-1] if records.exists() else []
    return sum(record["kind"] == "block" and record["machine"] == machine for record in map(json.loads, lines))


def test_matrix_run_fails_before_any_change_when_host_key_is_unknown(labkit, fleet):
    (labkit.directory / "hosts.ini").write_text(
        f"db1 ansible_ssh_common_args='-F {fleet.ssh_config} -o UserKnownHostsFile=/dev/null -o ControlPath=none'"
    )
    result = labkit("matrix", "run", "-i", "hosts.ini")
    assert result.returncode == 2 and "Host key verification failed" in result.stderr
    assert fleet.run_ssh("db1", "id labkit-lab").returncode
    assert not (labkit.directory / "labkit-runs").exists()


@pytest.mark.parametrize(("server", "message"), [("mariadb:10.5.1", "offers mariadb"), ("mysql", "of mysql")])
def test_matrix_plan_rejects_server_that_is_unavailable_on_hosts(labkit, fleet, server, message):
    labkit.write_matrix(f"servers: ['{server}']\nvariants: {{baseline: {{}}}}")
    result = labkit("matrix", "plan", "-i", fleet.inventory)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_matrix_run_distributes_blocks_and_loses_only_unfinished_block_of_killed_host(labkit, fleet):
    # An inventory directory whose connection settings are encrypted with Ansible Vault.
    inventory, run = labkit.directory / "inventory", labkit.directory / "run"
    (inventory / "group_vars").mkdir(parents=True)
    (inventory / "hosts.yml").write_text("lab: {hosts: {db1: , db2: }}")
    secrets = inventory / "group_vars/lab.yml"
    secrets.write_text(f"ansible_ssh_common_args: -F {fleet.ssh_config}\nansible_control_path_dir: {fleet.directory}")
    (labkit.directory / "password").write_text("for the vault")
    (labkit.directory / "ansible.cfg").write_text("[defaults]\nvault_password_file = password")
    assert labkit.run_command("ansible-vault", "encrypt", secrets).returncode == 0
    # The hosts' Python cannot decompress this.
    (labkit.directory / "dump.sql.zst").write_bytes(zstd.compress(b"CREATE TABLE t SELECT 1 AS a;"))
    (labkit.directory / "queries.sql").write_text("UPDATE t SET a = a + 1;")
    labkit.write_matrix(MATRIX)
    process = labkit.start("matrix", "run", "-i", "inventory", "--out", "run", "--time-limit", "1s")

    while process.poll() is None and not count_blocks(run, "db2"):
        time.sleep(0.02)
    fleet.kill_host("db2")
    output, stderr = process.communicate(timeout=900)

    report = json.loads(labkit("report", run, "--format", "json").stdout)
    assert count_blocks(run, "db2") and count_blocks(run, "db1"), output + stderr
    assert count_blocks(run, "db2") + count_blocks(run, "db1") >= 3
    assert {result["variant"] for result in report["results"]} == {"tls"}
    assert {proof["status"] for proof in report["proofs"]} == {"pass"}
    assert process.returncode == 1 and "(on db2)" in " ".join(output.split())
    assert "could not be taken down everywhere" in stderr
    assert fleet.run_ssh("db1", "sudo ls /var/lib/labkit/labs; pgrep -u labkit-lab mariadbd").stdout == ""
