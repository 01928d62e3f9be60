"""The traits of MariaDB."""

from __future__ import annotations

from .base import Flavour

MARIADB = Flavour(
    name="mariadb",
    version_marker="MariaDB",
    marker_variable="aria_block_size",
    has_version_option=True,
    series_pattern=r"(10(\.([5-9]|1[01]))?|(1[1-9]|[2-9]\d)(\.\d)?)",
    end_of_life_dates={
        (10, 5): "2025-06-24",
        (10, 6): "2026-07-06",
        (10, 11): "2028-02-16",
        (11, 4): "2029-05-29",
        (11, 8): "2028-06-04",
        (12, 3): "2029-06-12",
        (13, 0): "2026-12-31",
        (13, 1): "2027-03-31",
    },
    client_program_name="mariadb",
    has_install_script=True,
    foreign_plugin_dir_names=(),
    shared_option_groups=("server", "client-server"),
    server_program_names=("mysqld", "mariadb", "mariadbd"),
    admin_client_options={"skip-ssl": None},  # from 11.4 the client requires TLS even over the socket
    account_table="global_priv",
    # The bits are SET USER; then CONNECTION ADMIN, REPLICATION SLAVE ADMIN and BINLOG REPLAY.
    administrative_privileges_query="""
        SELECT User, Host, 'SUPER' FROM mysql.global_priv
            WHERE CAST(JSON_VALUE(Priv, '$.access') AS UNSIGNED) & (1 << 30)
        UNION SELECT User, Host, 'ESCALATION' FROM mysql.global_priv
            WHERE CAST(JSON_VALUE(Priv, '$.access') AS UNSIGNED) & (1 << 32 | 1 << 34 | 1 << 37)""",
    role_grants_query="SELECT User, Host, Role, '' FROM mysql.roles_mapping",
    implicit_accounts_version_prefix="",
    identified_clause="IDENTIFIED",
    connection_admin_privilege="CONNECTION ADMIN",
    logs_plaintext_passwords=True,
    show_create_user_settings=(),
    needs_server_public_key=False,
    grant_tables=tuple(
        (table, "User")
        for table in ("global_priv", "db", "tables_priv", "columns_priv", "procs_priv", "proxies_priv", "roles_mapping")
    ),
    source_keywords_version=None,
    channel_status_statement="SHOW ALL SLAVES STATUS",
    channel_statement_template="{verb} %s {clauses}",
    reconfigures_running_channel=False,
    reload_tls_statement="FLUSH LOCAL SSL",
    generates_tls_certificates=False,
    cipher_requirement_implies_certificate=False,
    key_file_name="keys.txt",
    has_keyring=False,
    has_encryption_threads=True,
    system_tablespace="innodb_system",
    innodb_tables_view="INNODB_SYS_TABLES",
    tablespaces_query="SELECT SPACE, NAME, FILENAME FROM information_schema.INNODB_SYS_TABLESPACES",
    # Under innodb_encrypt_tables=FORCE a table's options do not show its encryption, so this reads the tablespace's.
    encrypted_tablespaces_query=(
        "SELECT SPACE FROM information_schema.INNODB_TABLESPACES_ENCRYPTION WHERE MIN_KEY_VERSION > 0"
    ),
    recreates_redo_log=True,
    reports_binary_log_encryption=False,
    has_column_stats_table=True,
    flush_timer_evicts_pages=False,
    idle_memory_bytes=150 << 20,
    setup_seconds=4.5,
    block_overhead_seconds=1.0,
)
