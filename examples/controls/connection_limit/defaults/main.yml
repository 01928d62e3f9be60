---
connection_limit_most: 20
