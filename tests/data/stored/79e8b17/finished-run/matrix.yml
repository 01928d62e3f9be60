servers: [mariadb]
variants:
  baseline: {}
  tls: {tls: required, budget: 90%}
  encrypted: {encryption: full}
  both: {tls: required, encryption: full}
  two-factor: {auth: totp}
  undone: {tls: required, settings: {require_secure_transport: off}}
  broken: {settings: {no_such_option: 1}}
  confined: {selinux: enforcing}
workloads:
  - {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}
  - {name: statements, driver: [pymysql, php-mysqli], statement: insert, rate: 1000}
time_limit: 1s
