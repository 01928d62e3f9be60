---
# labkit matrix run examples/own-queries/matrix.yml
#
# Your own data and queries. Put a dump in place of schema.sql.
variants:
  baseline: {}
  locked-down: {tls: required, encryption: full}
workloads:
  - {name: sql, load: [schema.sql], queries: queries.sql, threads: [2]}
precision: 2%
time_limit: 60s
