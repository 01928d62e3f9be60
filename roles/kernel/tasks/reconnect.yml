---
# The host reverts to permissive mode automatically unless a new login succeeds.
- name: Reset the connection
  ansible.builtin.meta: reset_connection

- name: Run the next transition step
  ansible.builtin.import_tasks: step.yml
