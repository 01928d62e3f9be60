---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  roles:
    - role: labkit.lab.lsm
      lsm_level: [yama, apparmor, tomoyo, landlock, bpf, ipe]  # Debian 13's default stack, so only the profile is new
