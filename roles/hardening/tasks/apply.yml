---
- name: Harden the accounts, the test database and the files
  labkit.lab.hardening_apply:
    server: "{{ labkit_server }}"
    password_length: "{{ hardening_password_length }}"
    keep_accounts: "{{ hardening_keep_accounts }}"
    test_database: "{{ hardening_test_database }}"
    accounts: "{{ hardening_accounts }}"
  register: __hardening_apply_result

- name: List the changes
  ansible.builtin.debug:
    var: __hardening_apply_result.changes
  when: __hardening_apply_result.changes is truthy
