---
# hardening_level has no default, so that the role changes a server's protection only on explicit request.
hardening_password_length: 12
hardening_file_dir: null
hardening_keep_accounts: []
hardening_test_database: drop_if_empty
hardening_accounts: []
hardening_allow_lockout: []
