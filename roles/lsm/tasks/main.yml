---
- name: Check that the host runs its own kernel
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    __kernel_purpose: check

- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Apply the levels to the host and confine the server
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    __kernel_purpose: server
