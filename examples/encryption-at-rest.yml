---
# labkit matrix run examples/encryption-at-rest.yml
#
# What does encryption at rest cost MySQL 8.0 under OLTP, when both sides already use mutual TLS?
# A 2024 webinar ran this once each way, and found 9.8% less throughput.
servers: ["mysql:8.0"]
variants:
  baseline: {tls: mutual}
  encrypted: {tls: mutual, encryption: full}
workloads:
  - {name: oltp_read_write, threads: [2], tables: 5, rows: 100000}
precision: 2%
time_limit: 70s
