HOME = "/var/lib/labkit/labs/lab/both"


def test_instance_is_only_server_and_runs_as_unprivileged_service(database):
    assert database.run_shell("ps -C mariadbd -o user:20=,uunit:40=").split() == [
        "labkit-lab",
        "labkit-lab-both.service",
    ]
    assert not database.host.service("mariadb").is_enabled


def test_instance_listens_only_on_loopback(database):
    listening = [line.split()[3] for line in database.run_shell("ss -Hltnp").splitlines() if "mariadbd" in line]
    assert [address.partition(":")[0] for address in listening] == ["127.0.0.1"]


def test_instance_uses_tls_and_encryption(database):
    client = f"mariadb --defaults-file={HOME}/client.cnf lab -N"
    assert "TLS_" in database.run_shell(f"{client} -e %s", "SHOW STATUS LIKE 'Ssl_cipher'")
    database.run_shell(f"{client} -e %s", "CREATE OR REPLACE TABLE t SELECT 'a-secret-row' s")
    assert database.host.run(f"grep -rlaF a-secret-row {HOME}").rc == 1


def test_sysbench_is_installed_from_distribution_package(database):
    assert database.host.package("sysbench").is_installed
