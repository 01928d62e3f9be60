servers: ["mysql:8.0"]
variants:
  baseline: {}
  locked: {tls: mutual, encryption: full}
workloads: {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}
time_limit: 1s
