---
- name: Set each account's authentication method
  labkit.lab.auth_accounts:
    server: "{{ labkit_server }}"
    users: "{{ auth_users }}"
    use_pam: "{{ __auth_uses_pam }}"

- name: Remove what the level does not use
  ansible.builtin.import_tasks: finish.yml
