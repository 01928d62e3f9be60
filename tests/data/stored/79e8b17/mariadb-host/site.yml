---
- name: Apply every role that keeps files on a server
  hosts: databases
  become: true
  gather_facts: false
  vars:
    server_allow_restart: true
  roles:
    - role: labkit.lab.server
      server_settings: {innodb_log_file_size: 4M, max_connections: 77}
    - role: labkit.lab.hardening
      hardening_level: "on"
    - role: labkit.lab.auth
      auth_level: totp
      auth_users: [{name: alice}]
    - role: labkit.lab.tls
      tls_level: mutual
      tls_days: 3600
    - role: labkit.lab.audit
      audit_level: connections
    - role: labkit.lab.encryption
      encryption_level: full
      encryption_key_generation: 2
      encryption_allow_rewrite: true
