---
# labkit workload import examples/production/slow.log --out examples/production/queries.sql
# labkit matrix run examples/production/matrix.yml
#
# A small shop's slow log, option file and dump. docs/own-server.md explains each step.

settings_file: prod.cnf
settings: {innodb_buffer_pool_size: 64M, innodb_log_file_size: 48M}
variants:
  baseline: {}
  locked-down: {tls: required, encryption: full}
workloads:
  - {name: sql, load: [dump.sql], database: shop, queries: queries.sql, threads: [4]}
precision: 2%
time_limit: 60s
