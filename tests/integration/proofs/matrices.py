"""The matrix of each server. The full matrix has every control and level, and the smoke matrix has one variant."""

import json

FULL_SERVERS = ("mariadb", "mysql:8.4")
SMOKE_SERVERS = ("mysql:8.0", "mysql:9")
OLTP = {"name": "oltp_read_write", "tables": 1, "rows": 1000, "threads": 1}

_TLS_1_2 = {"level": "required", "version": "TLSv1.2", "cipher": "ECDHE-RSA-AES128-GCM-SHA256"}
_TABLES = {"encryption": "tables", "tls": _TLS_1_2, "hardening": "on"}
_LOCKED = {"encryption": "full", "tls": "mutual", "hardening": "on"}
PROVEN = {
    "mariadb": {
        "tables": _TABLES | {"auth": "pam", "audit": "connections"},
        "locked": _LOCKED | {"auth": "totp", "audit": "queries"},
        "offered": {"tls": "offered", "audit": {"level": "connections", "events": ["DDL", "DCL"]}},
    },
    "mysql:8.4": {"tables": _TABLES, "locked": _LOCKED, "offered": {"tls": "offered"}},
}


def _build_redo_variant(redo_option):
    return {
        "encryption": "full",
        "tls": "required",
        "settings": {redo_option: "off", "require_secure_transport": "off"},
    }


_UNMEASURED = {
    "mariadb": {
        "redo": _build_redo_variant("innodb_encrypt_log"),
        "logs": {
            "encryption": "full",
            "hardening": "on",
            "settings": {"encrypt_binlog": "off", "encrypt_tmp_files": "off", "local_infile": "on"}
            | {"performance_schema_max_thread_instances": 0},
        },
        "partial": {
            "encryption": "full",
            "audit": "queries",
            "hardening": "on",
            "tls": {"level": "required", "version": "TLSv1.3"},
            "settings": {
                "encrypt_binlog": "off",
                "binlog_do_db": "lab",
                "innodb_encrypt_tables": "ON",
                "server_audit_excl_users": "lab",
                "server_audit_events": "CONNECT,QUERY_DML",
                "simple_password_check_digits": 0,
                "init_connect": "SET sql_mode = ''",
                "tls_version": "TLSv1.2,TLSv1.3",
            },
        },
        "plain": {"encryption": "tables", "settings": {"innodb_encrypt_tables": "off", "performance_schema": "off"}},
        "broken": {"settings": {"no_such_option": 1, "wsrep_sst_auth": "hunter2-in-a-setting"}},
    },
    "mysql:8.4": {
        "redo": _build_redo_variant("innodb_redo_log_encrypt"),
        "totp": {"auth": "totp"},
        "audited": {"audit": "queries"},
    },
}


def build_matrix(server):
    if server in SMOKE_SERVERS:
        variants, workloads = {"locked": _LOCKED}, [OLTP]
    else:
        variants, workloads = PROVEN[server] | _UNMEASURED[server], [OLTP, {"name": "connect"}]
    matrix = {"servers": [server], "variants": {"baseline": {}, **variants}, "workloads": workloads}
    # The default redo log of about 100M is most of what a run copies and searches.
    redo_option = "innodb_log_file_size" if server == "mariadb" else "innodb_redo_log_capacity"
    return json.dumps(matrix | {"settings": {redo_option: "32M"}, "time_limit": "1s"})
