---
- name: Disable the control
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.encryption
      encryption_level: "off"
      encryption_allow_rewrite: true
      server_allow_restart: true
