---
summary: stands in for a mode of the kernel
host_wide:
  same_boot: [lax, strict]
  relabel: [lax, strict]
