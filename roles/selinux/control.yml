---
summary: SELinux
host_wide:
  same_boot: [permissive, enforcing]
  relabel: [permissive, enforcing]
