---
- name: Restore the host's original state
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    __kernel_purpose: restore
