---
# No task of this control needs a running server.
[]
