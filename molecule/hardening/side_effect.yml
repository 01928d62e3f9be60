---
- name: Disable the control
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.hardening
      hardening_level: "off"
      server_allow_restart: true
