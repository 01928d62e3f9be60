---
- name: Compute the hardening options
  labkit.lab.hardening_options_info:
    server: "{{ labkit_server }}"
    flavour: "{{ __hardening_flavours[labkit_server.flavour] }}"
    file_dir: "{{ hardening_file_dir }}"
    password_length: "{{ hardening_password_length }}"
    keep_accounts: "{{ hardening_keep_accounts }}"
    test_database: "{{ hardening_test_database }}"
    accounts: "{{ hardening_accounts }}"
  register: __hardening_options_result
  when: __hardening_is_on

- name: Write the hardening options
  labkit.lab.server_options:
    files: "{{ __hardening_files }}"
  when: labkit_server.is_lab  # a rollout stages those of a managed server
