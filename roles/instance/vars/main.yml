---
__instance_common_options:
  skip_name_resolve: true
  # Binary logging is on in every variant, so that its overhead is attributed to no control.
  log_bin: binlog
  binlog_format: ROW
  server_id: 1
  # The proofs read other sessions' ciphers from it.
  performance_schema: true
  # labkit preloads the buffer pool itself, identically for every variant.
  innodb_buffer_pool_dump_at_shutdown: false
  innodb_buffer_pool_load_at_startup: false
  max_connections: 1100
  max_prepared_stmt_count: 1048576
__instance_flavour_options:
  # MariaDB ships with the performance schema off. With only its threads table populated, the overhead is negligible.
  mariadb:
    performance_schema_digests_size: 0
    performance_schema_events_statements_history_long_size: 0
    performance_schema_events_statements_history_size: 0
    performance_schema_events_stages_history_long_size: 0
    performance_schema_events_stages_history_size: 0
    performance_schema_events_waits_history_long_size: 0
    performance_schema_events_waits_history_size: 0
    performance_schema_events_transactions_history_long_size: 0
    performance_schema_events_transactions_history_size: 0
    performance_schema_accounts_size: 0
    performance_schema_hosts_size: 0
    performance_schema_users_size: 0
    performance_schema_max_statement_classes: 0
    performance_schema_max_memory_classes: 0
    performance_schema_max_mutex_classes: 0
    performance_schema_max_rwlock_classes: 0
    performance_schema_max_cond_classes: 0
    performance_schema_max_file_classes: 0
    performance_schema_max_stage_classes: 0
    performance_schema_max_socket_classes: 0
    performance_schema_max_table_instances: 0
    performance_schema_max_table_handles: 0
    performance_schema_max_file_instances: 0
    performance_schema_max_file_handles: 0
    performance_schema_max_prepared_statements_instances: 0
    performance_schema_max_program_instances: 0
    performance_schema_max_metadata_locks: 0
    performance_schema_max_digest_length: 0
    performance_schema_max_sql_text_length: 0
    performance_schema_session_connect_attrs_size: 0
  mysql:
    # The X protocol would open a second port, and a socket in /tmp.
    mysqlx: false
    secure_file_priv: "NULL"
