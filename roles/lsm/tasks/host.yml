---
- name: Apply the levels to the host
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    __kernel_purpose: lab
