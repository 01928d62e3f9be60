---
summary: a limit on each account's sessions
