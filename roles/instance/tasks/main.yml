---
- name: Configure the instance
  ansible.builtin.import_tasks: configure.yml

- name: Start the instance
  ansible.builtin.import_tasks: start.yml
