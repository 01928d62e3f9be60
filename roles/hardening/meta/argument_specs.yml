---
argument_specs:
  configure:
    short_description: Write a server's hardening options
    options: &server_options
      hardening_level:
        description: With "off" the role removes its own options. It does not restore accounts or file permissions.
        choices: ["off", "on"]
        required: true
      hardening_password_length:
        description: The minimum length of a new password, from 8 to 32.
        type: int
        default: 12
      hardening_file_dir:
        description: >-
          The only directory that SQL statements may read and write. By default the server's secure_file_priv is kept
          if it is safe, and otherwise file access is disabled.
  main: &main
    short_description: Harden a server's accounts, options and files
    options:
      <<: *server_options
      hardening_keep_accounts:
        description: Accounts that the role does not change, each as USER@HOST.
        type: list
        elements: str
        default: []
      hardening_test_database:
        description: What to do with a database named test. By default the role fails if it is not empty.
        choices: [drop_if_empty, drop, keep]
        default: drop_if_empty
      # No suboptions: they would be validated at level "off" too, where the entries are unused.
      hardening_accounts:
        description: >-
          Application accounts. Each has a name, a host, a password, a database, and read, write or migrate as its
          access. The role's modules validate these entries, and keep the passwords out of their output.
        type: list
        elements: dict
        default: []
      hardening_allow_lockout:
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
