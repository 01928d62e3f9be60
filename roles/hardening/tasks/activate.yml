---
- name: Harden the running server
  ansible.builtin.include_tasks: apply.yml
  when: __hardening_is_on
