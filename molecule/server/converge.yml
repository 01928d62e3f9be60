---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.server
      server_settings: {max_connections: 77}
      server_allow_restart: true
