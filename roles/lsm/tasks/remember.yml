---
- name: Record how the host was found
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    kernel_purpose: remember
