"""A lab on db1 whose load comes from db2."""

import json
import os
import signal
import time

import pytest

from labkit.results.records import BlockRecord
from labkit.results.run_directory import RunDirectory
from labkit.vm.debian import SUITES
from tests.hosts import nspawn
from tests.hosts.check_matrix import count_blocks
from tests.hosts.database import DatabaseHost
from tests.hosts.fleet import SYSTEMS, Fleet
from tests.support import QUICK, ROOT

pytestmark = pytest.mark.skipif(not set(SYSTEMS) <= set(SUITES), reason="containers' addresses are not fixed")

MACHINE_ADDRESS, LOAD_HOST_ADDRESS = "192.0.2.11", "192.0.2.12"
INVENTORY_HOSTS = f"db1 labkit_load_host=db2\ndb2 labkit_address={LOAD_HOST_ADDRESS}"
LABS_DIRECTORY = "/var/lib/labkit/labs"
BASELINE_MATRIX = QUICK + "variants: {baseline: {}}\n"
MATRIX = f"""
variants:
  baseline: {{}}
  secure: {{tls: mutual, auth: totp, audit: connections, hardening: on}}
  careless: {{auth: pam}}
workloads:
  - {{name: oltp_read_write, tables: 1, rows: 1000, threads: 2}}
  - {{name: connect, threads: 1}}
  - {{name: statements, driver: pymysql, statement: insert, rate: 4000}}
  - {{name: sql, load: {ROOT}/examples/own-queries/schema.sql, queries: {ROOT}/examples/own-queries/queries.sql}}
  - {{name: lua, script: my.lua}}
time_limit: 1s
"""
LUA_SCRIPT = """
function thread_init() driver = sysbench.sql.driver(); connection = driver:connect() end
function event() connection:query("SELECT 1") end
"""
# Requests the host's description from the agent, with the certificate and key in its arguments, if any.
AGENT_CLIENT_SCRIPT = """
import json, socket, ssl, sys
record = json.load(open("load-host.json"))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
if sys.argv[1:]:
    context.load_cert_chain(*sys.argv[1:])
connection = context.wrap_socket(socket.create_connection((record["address"], record["port"])))
request = b'["describe_host"]'
connection.sendall(len(request).to_bytes(4, "big") + request)
print(connection.recv(4096))
"""


@pytest.fixture(scope="module")
def fleet(request):
    fleet = Fleet(f"load-{os.getpid()}")
    request.addfinalizer(fleet.down)
    prepare_command = nspawn.prepare_command

    def prepare_command_with_clock_offset(name, *arguments):
        """Run db2 with its monotonic clock one day ahead."""
        prefix = ["unshare", "--time", "--fork", "--monotonic=86400"] if name.endswith(".db2") else []
        return prefix + prepare_command(name, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nspawn, "prepare_command", prepare_command_with_clock_offset)
        fleet.up([SYSTEMS[0], SYSTEMS[-1]])
    return fleet


@pytest.fixture(scope="module")
def db1(fleet):
    return DatabaseHost(fleet, "db1")


@pytest.fixture(scope="module")
def db2(fleet):
    return DatabaseHost(fleet, "db2")


def write_inventory(labkit, fleet, hosts=INVENTORY_HOSTS):
    path = labkit.directory / "hosts.ini"
    path.write_text(f"[databases]\n{hosts}\n[databases:vars]{fleet.inventory.read_text().partition(':vars]')[2]}")
    return path


def assert_cleaned_up(*hosts):
    for host in hosts:
        assert host.run_shell(f"ls -A {LABS_DIRECTORY}").replace(".ports.lock", "") == ""
        assert set(host.run_shell("ps -u labkit-lab -o comm=").split()) <= {"systemd", "(sd-pam)"}


@pytest.mark.parametrize(
    ("hosts", "matrix", "expected_error"),
    [
        ("db1 labkit_load_host=db3\ndb2", "", "db3 is not a host of this inventory"),
        ("db1 labkit_load_host=db2\ndb2 labkit_address=192.0.2.99", "", "set labkit_address"),
        (INVENTORY_HOSTS, "cpus: shared", "the inventory names a labkit_load_host"),
    ],
)
def test_matrix_run_fails_before_any_change_when_load_host_is_misconfigured(
    labkit, fleet, hosts, matrix, expected_error
):
    labkit.write_matrix(BASELINE_MATRIX + matrix)
    result = labkit("matrix", "run", "-i", write_inventory(labkit, fleet, hosts))
    assert result.returncode == 2 and expected_error in result.stderr, result.stderr
    assert fleet.run_ssh("db1", "id labkit-lab").returncode and fleet.run_ssh("db2", "id labkit-lab").returncode


def test_lab_accepts_connections_only_from_its_load_host(labkit, fleet, db1, db2):
    def run_playbook(name, *options, hosts=INVENTORY_HOSTS):
        instances = json.dumps({"labkit_instances": {"strict": {"tls_level": "mutual"}}})
        arguments = ["-i", write_inventory(labkit, fleet, hosts), "-e", instances, f"playbooks/{name}.yml", *options]
        return labkit.run_command("ansible-playbook", *arguments, cwd=ROOT)

    result = run_playbook("lab", "-vvv")
    assert result.returncode == 0, result.stdout[-3000:]
    listening = [line.split()[3] for line in db1.run_shell("ss -Hltnp").splitlines() if "mariadbd" in line]
    assert [address.partition(":")[0] for address in listening if not address.endswith(":3306")] == [MACHINE_ADDRESS]

    query_options = "--ssl-verify-server-cert -Ne 'SELECT CURRENT_USER()'"
    assert f"--defaults-file={LABS_DIRECTORY}/load/strict/client.cnf" in result.stdout
    assert (
        db2.run_shell(f"mariadb --defaults-file={LABS_DIRECTORY}/load/strict/client.cnf {query_options}")
        == f"lab@{LOAD_HOST_ADDRESS}"
    )
    assert (
        "1130" in db1.host.run(f"mariadb --defaults-file={LABS_DIRECTORY}/lab/strict/client.cnf {query_options}").stderr
    )

    home, rpc_directory = f"{LABS_DIRECTORY}/lab/strict", f"{LABS_DIRECTORY}/lab/.load-line"
    passwords = db1.run_shell(f"grep -ho 'Lk7-[^\"]*' {home}/admin.cnf {home}/client.d/00-account.cnf").split()
    keys = [db1.run_shell(f"sed -n 3p {path}") for path in (f"{rpc_directory}/key.pem", f"{home}/tls/server-key.pem")]
    assert not [secret for secret in (*passwords, *keys) if secret in result.stdout + result.stderr]
    assert "PRIVATE KEY" not in result.stdout
    delivered = [
        secret for secret in (*passwords, *keys) if db2.host.run(f"grep -rqFe %s {LABS_DIRECTORY}", secret).succeeded
    ]
    assert delivered == passwords[1:]

    def does_agent_respond(files):
        return "kernel" in db1.host.run(f"cd {rpc_directory} && python3 -c %s {files}", AGENT_CLIENT_SCRIPT).stdout

    assert does_agent_respond("certificate.pem key.pem")
    assert not does_agent_respond("")
    assert not does_agent_respond(f"{home}/tls/client-cert.pem {home}/tls/client-key.pem")

    assert "take it down first" in " ".join(run_playbook("lab", hosts="db1").stdout.split())
    assert run_playbook("down").returncode == 0
    assert_cleaned_up(db1, db2)


def test_matrix_run_proves_and_measures_every_workload_from_load_host(labkit, fleet, db1, db2):
    clocks = [float(host.run_shell("python3 -c 'import time; print(time.monotonic())'")) for host in (db1, db2)]
    assert clocks[1] - clocks[0] > 80000
    (labkit.directory / "my.lua").write_text(LUA_SCRIPT)
    outcome = labkit.run_matrix(MATRIX, "-i", write_inventory(labkit, fleet))
    report = outcome.report
    assert outcome.status == 0 and {proof["status"] for proof in report["proofs"]} == {"pass"}, outcome.stdout
    origins = outcome.get_proof("secure", "tls")["details"]["origins"]
    assert len(origins) >= 4 and all(origin == [LOAD_HOST_ADDRESS] for origin in origins.values())
    (skipped,) = report["skipped"]
    assert skipped["variant"] == "careless" and "PAM sends passwords in clear" in skipped["reason"]

    cpus = sorted(os.sched_getaffinity(0))
    assert report["cpu_layout"] == {"server": cpus, "client": [f"db2:{cpu}" for cpu in cpus]}
    assert "client on another host, db2" in " ".join(outcome.stdout.split())
    assert report["load_host"]["system"] == db2.run_shell(". /etc/os-release; echo $PRETTY_NAME")
    assert report["versions"]["pymysql"].endswith(db2.run_shell("python3 --version"))

    records = RunDirectory(outcome.directory).read_records()
    cells = [cell for record in records if isinstance(record, BlockRecord) for cell in record.cells]
    samples_by_cell = {cell.cell_id: cell.samples["secure"] for cell in reversed(cells)}  # each cell's first block
    assert len(samples_by_cell) == 5
    assert f"--mysql-host={MACHINE_ADDRESS}" in samples_by_cell["cell1"].commands["client"]
    for samples in samples_by_cell.values():
        assert sum(samples.event_counts) > 0 and samples.counters["client_cpu"] > 0
        assert 0 < min(samples.slice_seconds) <= max(samples.slice_seconds) < 600
    assert_cleaned_up(db1, db2)


@pytest.mark.parametrize("interruption", ["Ctrl-C", "agent killed"])
def test_matrix_run_cleans_up_both_hosts_when_interrupted(labkit, fleet, db1, db2, interruption):
    labkit.write_matrix(BASELINE_MATRIX + "precision: 0.01%")
    process = labkit.start("matrix", "run", "-i", write_inventory(labkit, fleet), "--out", "run", "--time-limit", "30m")
    while process.poll() is None and db2.host.run("pgrep -c -u labkit-lab sysbench").stdout.strip() != "2":
        time.sleep(0.2)
    if interruption == "Ctrl-C":
        while process.poll() is None and not count_blocks(labkit.directory / "run", "db1"):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    else:
        db2.run_shell("kill -KILL $(ps -C python3 -o pid=,args= | awk '/agent[.]load[.]agent/ {print $1}')")
    output = " ".join("".join(process.communicate(timeout=900)).split())
    assert process.returncode == (130 if interruption == "Ctrl-C" else 1), output
    assert interruption == "Ctrl-C" or "load host db2" in output
    assert_cleaned_up(db1, db2)
