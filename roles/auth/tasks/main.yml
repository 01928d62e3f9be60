---
- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Validate auth_users before making changes
  labkit.lab.auth_accounts:
    server: "{{ labkit_server }}"
    users: "{{ auth_users }}"
    use_pam: true
    unix_accounts: "{{ __auth_requires_password }}"
  check_mode: true
  diff: false
  changed_when: false
  when: __auth_uses_pam and labkit_server.flavour not in __auth_manifest.unsupported

- name: Stage the server's configuration
  ansible.builtin.import_tasks: configure.yml

- name: Apply the staged options
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: apply

# Runs even if a restart is pending, because a revocation must take effect immediately.
- name: Apply the changes that need a running server
  ansible.builtin.import_tasks: activate.yml
