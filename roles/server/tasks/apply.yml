---
- name: Check what the staged options would break
  ansible.builtin.import_tasks: preflight.yml

- name: Apply the staged options
  ansible.builtin.import_tasks: roll_out.yml
