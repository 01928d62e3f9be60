---
# encryption_level has no default, so that the role changes a server's protection only on explicit request.
encryption_allow_rewrite: false
encryption_rewrite_iops: 10000
encryption_key_generation: 1
encryption_key_backup_dir: null
encryption_key_restore: null
encryption_allow_lockout: []
