---
# labkit matrix run examples/php-over-100mbit.yml
#
# What does TLS cost a PHP application over 100 Mbit/s? A 2008 test found INSERT 21% slower, and SELECT 1-9% faster,
# which it put down to compression. Here compression is measured apart from TLS.
link: 100mbit
variants:
  baseline: {}
  tls: {tls: required}
workloads:
  - name: statements
    driver: php-mysqli
    statement: [insert, select_100, select_10]
    compress: ["off", "on"]
precision: 2%
time_limit: 90s
