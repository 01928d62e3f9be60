"""MySQL's keyring in a lab: rotation, backup and restore."""

import json
import re

from ansible_collections.labkit.lab.plugins.module_utils import keyring as keyrings
from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from tests.support import ROOT


def test_mysqls_master_key_is_rotated_and_only_the_newer_backup_restores_it(labkit):
    backups, keyring = labkit.directory / "backups", labkit.labs / "lab/db/keys/keyring"
    inventory = labkit.directory / "hosts.ini"
    inventory.write_text(
        "[machines]\nlocalhost\n[instances]\ndb server_flavour=mysql encryption_level=full\n"
        "[all:vars]\nansible_connection=local\nansible_python_interpreter='{{ ansible_playbook_python }}'\n"
    )

    def apply_encryption(**variables):
        role = {"role": "labkit.lab.encryption", "encryption_key_backup_dir": str(backups), **variables}
        fact = json.loads((labkit.labs / "lab/db/instance.json").read_text())
        play = {"hosts": "db", "vars": {"labkit_server": fact}, "roles": [role]}
        (labkit.directory / "play.yml").write_text(json.dumps([play]))
        return labkit.run_command("ansible-playbook", "-i", inventory, labkit.directory / "play.yml", cwd=ROOT)

    def run_sql(statement):
        client = labkit.labs.parent / "software/mysql-8.4/bin/mysql"
        return labkit.run_command(client, f"--defaults-file={labkit.labs}/lab/db/admin.cnf", "-Ne", statement).stdout

    try:
        process = labkit.run_command(
            "ansible-playbook", "-i", inventory, "playbooks/internal_provision_lab.yml", cwd=ROOT
        )
        assert process.returncode == 0, process.stdout[-2000:]
        run_sql("CREATE TABLE lab.kept SELECT 'a row' AS t")
        older = labkit.directory / "older"
        older.write_bytes(keyring.read_bytes())
        process = apply_encryption(encryption_key_generation=2)
        assert keyrings.get_highest_key_id("mysql", keyring.read_text()) == 2, process.stdout[-2000:]
        (newer,) = (backups / "db").iterdir()
        server = Server.load_from_directory(labkit.labs / "lab/db")
        damaged = re.sub(r'("data":")..', r"\g<1>00", newer.read_text())
        assert [path.name for path in keyrings.find_wrong_keys(server, damaged).values()][-1] == "kept.ibd"
        keyring.with_name("keyring.backup").write_bytes(older.read_bytes())
        process = apply_encryption(encryption_level="tables")  # which restarts the server
        assert run_sql("SELECT t FROM lab.kept") == "a row\n", process.stdout[-2000:]
        assert [path.read_bytes() for path in keyring.parent.glob("keyring.backup*")] == [older.read_bytes()]
        run_sql("SHUTDOWN")
        keyring.unlink()
        (labkit.labs / "lab/db/data" / keyrings.RECORD_FILE).unlink()  # as in a physical backup
        assert "lacks key" in apply_encryption(encryption_key_restore=str(older)).stdout
        process = apply_encryption(encryption_key_restore=str(newer))
        assert run_sql("SELECT t FROM lab.kept") == "a row\n", process.stdout[-2000:]
    finally:
        directory.remove_lab(labkit.labs / "lab")
