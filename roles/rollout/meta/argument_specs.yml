---
argument_specs:
  main:
    short_description: Apply several controls to a server with one preflight and one restart
    description: Applies each control whose level is set. Its own role validates and describes its variables.
    options:
      tls_level: &tls
        description: See the role labkit.lab.tls.
        type: raw
      tls_version: *tls
      tls_cipher: *tls
      tls_key_type: *tls
      tls_ca_file: *tls
      tls_cert_file: *tls
      tls_key_file: *tls
      tls_remote_src: *tls
      tls_ca_dir: *tls
      tls_ca_generation: *tls
      tls_oldest_ca_generation: *tls
      tls_clients: *tls
      tls_replace_certificates: *tls
      tls_names: *tls
      tls_days: *tls
      tls_renew_days: *tls
      tls_allow_lockout: *tls
      hardening_level: &hardening
        description: See the role labkit.lab.hardening.
        type: raw
      hardening_password_length: *hardening
      hardening_file_dir: *hardening
      hardening_keep_accounts: *hardening
      hardening_test_database: *hardening
      hardening_accounts: *hardening
      hardening_allow_lockout: *hardening
      encryption_level: &encryption
        description: See the role labkit.lab.encryption.
        type: raw
      encryption_allow_rewrite: *encryption
      encryption_rewrite_iops: *encryption
      encryption_key_generation: *encryption
      encryption_key_backup_dir: *encryption
      encryption_key_restore: *encryption
      encryption_allow_lockout: *encryption
      audit_level: &audit
        description: See the role labkit.lab.audit.
        type: raw
      audit_events: *audit
      audit_output: *audit
      audit_syslog_facility: *audit
      audit_file_megabytes: *audit
      audit_old_files: *audit
      audit_query_bytes: *audit
      audit_allow_lockout: *audit
      auth_level: &auth
        description: See the role labkit.lab.auth.
        type: raw
      auth_prompts: *auth
      auth_module: *auth
      auth_issuer: *auth
      auth_users: *auth
      auth_allow_lockout: *auth
      server_allow_restart: &server
        description: See the role labkit.lab.server.
        type: raw
      server_replication_timeout: *server
      server_unit: *server
      server_login_file: *server
