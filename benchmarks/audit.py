"""Times `labkit audit` on an empty server, and with 10,000 tables and 1,000 accounts: `python -m benchmarks.audit`.

The tables are encrypted, which is the costly case: each file is read to its end.
`python -m benchmarks.audit mysql` uses plain tables on MySQL, which is slow to make them.
"""

import json
import secrets
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from tests.support.plain_servers import count_other_sessions_queries, run_plain_server, run_sql, write_options

TABLE_COUNT = 10_000
ACCOUNT_COUNT = 1_000


def main(flavour: str = "mariadb") -> None:
    # In memory, or making the tables would wait for the disk 10,000 times.
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as directory,
        run_plain_server(Path(directory), flavour, _enable_encryption) as server,
    ):
        rows = [("0", "2", *_measure_audit(server))]
        run_sql(server, *(f"CREATE TABLE lab.t{number} (i INT PRIMARY KEY)" for number in range(TABLE_COUNT)))
        for number in range(ACCOUNT_COUNT):
            account = f"app{number}@'192.0.2.1'"
            create = f"CREATE USER {account} IDENTIFIED BY '{secrets.token_hex()}'"
            run_sql(server, create, f"GRANT SELECT ON lab.* TO {account}")
        rows.append((f"{TABLE_COUNT:,}", f"{ACCOUNT_COUNT + 2:,}", *_measure_audit(server)))
    print(
        f"labkit audit on {flavour} {server.version}; the target is a few seconds, and no more queries for more tables"
    )
    print(tabulate(rows, ("Tables", "Accounts", "Seconds", "Queries", "Unknown findings"), disable_numparse=True))


def _enable_encryption(server: Server) -> None:
    if server.flavour == "mariadb":
        keys = server.key_dir / "keys.txt"
        keys.write_text(f"1;{secrets.token_hex(32)}\n")
        options = {"plugin_load_add": "file_key_management", "file_key_management_filename": keys}
        write_options(server, options | {"innodb_encrypt_tables": "FORCE"})


def _measure_audit(server: Server) -> tuple[str, str, str]:
    labkit = Path(sysconfig.get_path("scripts"), "labkit")
    with server.admin() as admin:
        before = count_other_sessions_queries(admin)
        start = time.perf_counter()
        command = [str(labkit), "audit", f"--defaults-file={server.admin_file}", "--format=json"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        seconds = time.perf_counter() - start
        queries = count_other_sessions_queries(admin) - before
    unknown = [finding["id"] for finding in json.loads(output)["findings"] if finding["status"] == "unknown"]
    return f"{seconds:.2f}", str(queries), ", ".join(unknown)


if __name__ == "__main__":
    main(*sys.argv[1:])
