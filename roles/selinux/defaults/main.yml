---
# selinux_level has no default, so that the role changes a host's protection only on explicit request.
selinux_despite_denials: false
