---
# labkit matrix run examples/selinux-sweep.yml -i INVENTORY     (with labkit_allow_reboot: true)
# labkit matrix run examples/selinux-sweep.yml --vm debian13
#
# What does SELinux cost a database as its load grows? A much-quoted test on RHEL 6 found nothing at low concurrency,
# about 20% at 8 threads, and more at 16. The data fits in memory, so that the disk hides nothing.
variants:
  disabled: {selinux: disabled}
  permissive: {selinux: permissive}
  enforcing: {selinux: enforcing}
settings: {innodb_buffer_pool_size: 256M}
workloads:
  - {name: oltp_read_write, threads: [1, 2, 4, 8, 16], tables: 4, rows: 100000}
laps: 6
precision: 2%
time_limit: 20m
