---
# A labkit matrix. `labkit matrix plan` shows what it would do, and `labkit matrix run` does it.

# Also "mariadb:10.11", "mariadb:11.8", "mysql:8.0", "mysql:8.4", "mysql:9", or {name: mysql, basedir: /opt/mysql}.
servers: [mariadb]

# The first is the baseline. A control that is not named is off.
#   tls: off, offered, required or mutual, or with options: {level: required, version: TLSv1.2}
#   encryption: off, tables or full
#   auth: password, pam or totp (a password and a one-time code)
#   audit: off, connections or queries
#   hardening: off or on
#   settings: any server options, which override a control's own
variants:
  baseline: {}
  tls: {tls: required}
  encrypted: {encryption: full}
  both: {tls: required, encryption: full}
  audited: {audit: queries}
  two-factor: {auth: totp}

# Server options for every variant. A small pool keeps the disk-bound data small and the run short.
settings:
  innodb_buffer_pool_size: 16M
  loose_innodb_log_file_size: 24M  # "loose" because MySQL 9 has no such option
  innodb_lru_scan_depth: 100  # the default would scan and flush the whole of so small a pool

# Any script that comes with sysbench. `threads` may be a list, and `rate: 500` holds the load fixed.
workloads:
  # In memory, where TLS overhead is measurable.
  - {name: oltp_read_write, threads: [2], tables: 2, rows: 10000}
  # Three times the buffer pool, where encryption has pages to decrypt. oltp_write_only adds pages to encrypt.
  - {name: oltp_read_only, threads: [2], tables: 2, data: 3x}
  # Logins, where the TLS handshake and a second factor are measurable. Encryption at rest cannot affect them.
  - {name: connect, ignore: [encryption]}

precision: 2%     # stop once every throughput interval is this narrow, each side
time_limit: 65s   # or after measuring this long
