---
summary: a list that stands in for the kernel's modules
host_wide:
  relabel: [mode]
  refuses:
    - {has: {mode: [strict]}, lacks: {stack: [mode]}, reason: strict needs mode in the stack}
    - {has: {stack: [mode, rival]}, reason: mode and rival do not stack}
