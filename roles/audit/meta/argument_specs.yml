---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Configure the audit log
    options: &options
      audit_level:
        description: With "connections" logins, failed logins and logouts are logged, and with "queries" every statement too.
        choices: ["off", connections, queries]
        required: true
      audit_events:
        description: The kinds of statement to log, instead of the level's none or all.
        type: list
        elements: str
        choices: [DDL, DCL, DML]
        default: []
  main: &main
    short_description: Keep an audit log of a MariaDB server's logins and queries
    options:
      <<: *options
      audit_output:
        description: Where the log goes.
        choices: [file, syslog]
        default: file
      audit_syslog_facility:
        description: The facility of the messages to syslog.
        choices: [LOG_USER, LOG_DAEMON, LOG_AUTH, LOG_AUTHPRIV, LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3, LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7]
        default: LOG_USER
      audit_file_megabytes:
        description: The file size in MiB at which the log is rotated.
        type: int
        default: 100
      audit_old_files:
        description: The number of rotated files to keep, from 1 to 999. A lab keeps one.
        type: int
        default: 9
      audit_query_bytes:
        description: The maximum number of bytes logged for each statement, or 0 for no limit.
        type: int
        default: 1024
      audit_allow_lockout:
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
