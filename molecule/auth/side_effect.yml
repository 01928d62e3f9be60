---
- name: Disable the control
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.auth
      auth_level: password
      server_allow_restart: true
