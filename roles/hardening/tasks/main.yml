---
- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Stage the server's configuration
  ansible.builtin.import_tasks: configure.yml

- name: Apply the staged options
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: apply

- name: Apply the changes that need a running server
  ansible.builtin.import_tasks: activate.yml
  # Check mode lists the accounts even if a restart is pending.
  when: ansible_check_mode or not labkit_restart_pending | default(false)
