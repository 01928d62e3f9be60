---
# labkit matrix run examples/module-stacks.yml -i INVENTORY     (with labkit_allow_reboot: true)
# labkit matrix run examples/module-stacks.yml --vm debian13
#
# What does stacking security modules cost a system call? A kernel developer's lmbench runs found about 1%, with noise
# of the same size. A stack that the kernel lacks, as Debian's lacks Smack, is skipped.
variants:
  none: {lsm: none}
  yama: {lsm: [yama]}
  apparmor: {lsm: [yama, apparmor]}
  apparmor+tomoyo: {lsm: [yama, apparmor, tomoyo]}
  selinux: {lsm: [yama, selinux]}
  smack: {lsm: [yama, smack]}
workloads: syscalls
laps: 6
precision: 1%
time_limit: 20m
