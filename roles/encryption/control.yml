---
summary: encryption at rest
changes_storage: true
server_options: ["encrypt_*", "*_encrypt_*", "*_encrypt", "*_encryption", "innodb*_encryption_*", "binlog_*encryption*",
                 "table_encryption_*", "*key_management*", "keyring*"]
