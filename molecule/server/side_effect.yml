---
- name: Remove the settings
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.server
      server_allow_restart: true
