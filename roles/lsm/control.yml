---
summary: the kernel's security modules
host_wide:
  relabel: [selinux]
  refuses:
    - {has: {selinux: [enforcing]}, lacks: {lsm: [selinux]}, reason: SELinux cannot enforce unless lsm has selinux}
    - {has: {selinux: [permissive]}, lacks: {lsm: [selinux]}, reason: SELinux cannot be permissive unless lsm has selinux}
    - {has: {selinux: [disabled], lsm: [selinux]}, reason: "disabled means out of the kernel, so lsm cannot have selinux"}
    - {has: {lsm: [selinux, apparmor]}, reason: a kernel runs only one of SELinux and AppArmor}
