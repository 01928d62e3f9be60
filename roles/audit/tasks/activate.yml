---
# This control only sets options, so no task needs a running server.
[]
