---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Encrypt a server's data at rest
    options: &options
      encryption_level:
        description: >-
          "tables" encrypts tablespaces. "full" adds the redo, undo and binary logs, the system tablespace and
          temporary files.
        choices: ["off", tables, full]
        required: true
  main: &main
    short_description: Encrypt a server's data at rest
    options:
      <<: *options
      encryption_allow_rewrite:
        description: Permission to rewrite a real server's tables. Without it, the role lists them and changes nothing.
        type: bool
        default: false
      encryption_rewrite_iops:
        description: The maximum page reads per second of MariaDB's encryption threads during a rewrite.
        type: int
        default: 10000
      encryption_key_generation:
        description: The key's generation. Increment it to rotate the key. The generation in use never decreases.
        type: int
        default: 1
      encryption_key_backup_dir:
        description: A directory on the controller that gets a copy of every version of each host's key file.
        type: path
      encryption_key_restore:
        description: A backup on the controller, used only if the host's key file is missing or does not match its data.
        type: path
      encryption_allow_lockout:
        description: The accounts, as USER@HOST, and the other subjects of the preflight that the change may break.
        type: list
        elements: str
        default: []
      server_allow_restart:
        description: Permission to restart a real server. Without it, changes are staged and reported as pending.
        type: bool
        default: false
      server_unit:
        description: See the role labkit.lab.server.
      server_login_file:
        description: See the role labkit.lab.server.
        type: path
      server_replication_timeout:
        description: See the role labkit.lab.server.
        type: int
        default: 300
  validate: *main
