---
summary: the audit log
unsupported:
  mysql: MySQL Community has no audit plugin
server_options: ["server_audit*", "audit_log*"]
