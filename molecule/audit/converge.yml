---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.audit
      audit_level: queries
      server_allow_restart: true
