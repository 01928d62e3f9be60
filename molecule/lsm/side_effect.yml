---
- name: Disable the control
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.lsm
      lsm_level: []
