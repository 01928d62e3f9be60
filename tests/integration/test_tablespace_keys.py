"""Telling the right key from a wrong one by the tablespaces that real servers write, in each of their formats."""

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.database.tablespace_keys import find_key_uses
from tests.support.plain_servers import run_plain_server, run_sql, write_options

TABLES = {"plain": "", "zipped": "ROW_FORMAT = COMPRESSED KEY_BLOCK_SIZE = 2", "punched": "PAGE_COMPRESSED = 1"}
FORMATS = {
    "default": ({}, 32),
    "old": ({"innodb_checksum_algorithm": "crc32", "innodb_page_size": "8K", "innodb_undo_tablespaces": 2}, 16),
    "counter mode": ({"file_key_management_encryption_algorithm": "aes_ctr"}, 24),
}


@pytest.mark.parametrize("name", FORMATS)
def test_only_the_right_key_decrypts_mariadbs_tablespaces(tmp_path, name):
    options, key_bytes = FORMATS[name]
    key = bytes(range(key_bytes))

    def configure_keys(server):
        (server.key_dir / "keys.txt").write_text(f"1;{key.hex()}\n")
        keyring = {
            "plugin_load_add": "file_key_management",
            "file_key_management_filename": server.key_dir / "keys.txt",
        }
        write_options(server, keyring | options | {"innodb_encrypt_tables": "FORCE", "innodb_log_file_size": "4M"})

    with run_plain_server(tmp_path, "mariadb", configure_keys) as server:
        for table, clauses in TABLES.items():
            run_sql(
                server,
                f"CREATE TABLE lab.{table} (a INT PRIMARY KEY) {clauses}",
                f"FLUSH TABLES lab.{table} FOR EXPORT",
            )
        uses = {use.path.stem: use for use in find_key_uses("mariadb", server.datadir)}
    assert {uses[table].key_name for table in TABLES} == {"1"}
    testable = {stem: use.is_decrypted_by for stem, use in uses.items() if use.is_decrypted_by}
    assert testable.keys() >= {"plain", "zipped"}
    assert {(decrypts(key), decrypts(key[::-1])) for decrypts in testable.values()} == {(True, False)}
