---
- name: Set whether the server starts under its AppArmor profile
  labkit.lab.lab_instance_confinement:
    server: "{{ labkit_server }}"
    module: apparmor
    confines: "{{ 'apparmor' in (lsm_level or []) }}"
