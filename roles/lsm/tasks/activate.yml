---
# Nothing here needs a running server.
[]
