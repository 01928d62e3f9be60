---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.tls
      tls_level: mutual
      server_allow_restart: true
