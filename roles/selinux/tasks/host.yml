---
- name: Bring the host to the state
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: change
  vars:
    kernel_purpose: lab
