---
- name: Apply the levels to the host and confine the server
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: server
