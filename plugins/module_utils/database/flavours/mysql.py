"""The traits of MySQL."""

from __future__ import annotations

from .base import Flavour

MYSQL = Flavour(
    name="mysql",
    version_marker="",
    marker_variable="",
    has_version_option=False,
    series_pattern=r"(8(\.[0-4])?|9(\.\d)?|(2[6-9]|[3-9]\d)(\.\d\d?)?)",
    end_of_life_dates={
        (5, 7): "2023-10-31",
        (8, 0): "2026-04-30",
        (8, 4): "2032-04-30",
        (9, 7): "2034-04-30",
        (26, 7): "2026-10-20",
    },
    client_program_name="mysql",
    has_install_script=False,
    foreign_plugin_dir_names=("mariadb",),  # on RHEL, MariaDB's client library installs one on MySQL's hosts too
    shared_option_groups=("server",),
    server_program_names=("mysqld",),
    admin_client_options={},
    account_table="user",
    administrative_privileges_query="""
        SELECT USER, HOST, 'SUPER' FROM mysql.global_grants
            WHERE PRIV IN ('SYSTEM_VARIABLES_ADMIN', 'SET_USER_ID', 'SET_ANY_DEFINER', 'ROLE_ADMIN')
        UNION SELECT USER, HOST, 'ESCALATION' FROM mysql.global_grants
            WHERE PRIV IN ('BINLOG_ADMIN', 'REPLICATION_APPLIER', 'REPLICATION_SLAVE_ADMIN', 'CLONE_ADMIN')
        UNION SELECT USER, HOST, 'GRANT' FROM mysql.global_grants WHERE WITH_GRANT_OPTION = 'Y'""",
    role_grants_query="SELECT TO_USER, TO_HOST, FROM_USER, FROM_HOST FROM mysql.role_edges",
    implicit_accounts_version_prefix="5.",
    identified_clause="IDENTIFIED WITH caching_sha2_password",
    connection_admin_privilege="CONNECTION_ADMIN",
    logs_plaintext_passwords=False,
    show_create_user_settings=("SET SESSION print_identified_with_as_hex = ON",),
    needs_server_public_key=True,
    grant_tables=(
        *((table, "User") for table in ("user", "db", "tables_priv", "columns_priv", "procs_priv", "proxies_priv")),
        *((table, "User") for table in ("global_grants", "default_roles", "password_history")),
        ("role_edges", "TO_USER"),
        ("role_edges", "FROM_USER"),
    ),
    source_keywords_version=(8, 0, 23),
    channel_status_statement="SHOW SLAVE STATUS",
    channel_statement_template="{verb} {clauses} FOR CHANNEL %s",
    reconfigures_running_channel=True,
    reload_tls_statement="ALTER INSTANCE RELOAD TLS",
    generates_tls_certificates=True,
    cipher_requirement_implies_certificate=True,
    key_file_name="keyring",
    has_keyring=True,
    has_encryption_threads=False,
    system_tablespace="mysql",  # innodb_system cannot be encrypted
    innodb_tables_view="INNODB_TABLES",
    # INNODB_DATAFILES omits the tablespace "mysql".
    tablespaces_query="""SELECT s.SPACE, s.NAME, f.PATH
        FROM information_schema.INNODB_TABLESPACES s JOIN information_schema.INNODB_DATAFILES f USING (SPACE)
        UNION SELECT SPACE, NAME, 'mysql.ibd' FROM information_schema.INNODB_TABLESPACES WHERE NAME = 'mysql'""",
    encrypted_tablespaces_query="SELECT SPACE FROM information_schema.INNODB_TABLESPACES WHERE ENCRYPTION = 'Y'",
    recreates_redo_log=False,
    reports_binary_log_encryption=True,
    has_column_stats_table=False,
    flush_timer_evicts_pages=True,
    idle_memory_bytes=550 << 20,
    setup_seconds=11.0,
    block_overhead_seconds=3.5,
)
