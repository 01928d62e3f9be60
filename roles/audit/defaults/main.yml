---
# audit_level has no default, so that the role changes a server's protection only on explicit request.
audit_events: []
audit_output: file
audit_syslog_facility: LOG_USER
audit_file_megabytes: 100
audit_old_files: 9
audit_query_bytes: 1024
audit_allow_lockout: []
