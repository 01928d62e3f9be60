---
- name: Validate the server flavour and the log limits
  ansible.builtin.assert:
    that:
      - labkit_server.flavour not in __audit_manifest.unsupported
      - audit_file_megabytes | int >= 1 and 1 <= audit_old_files | int <= 999 and audit_query_bytes | int >= 0
    fail_msg: >-
      {{ __audit_manifest.unsupported[labkit_server.flavour] | default('audit_file_megabytes must be 1 or more,
      audit_old_files from 1 to 999, and audit_query_bytes 0 or more') }}
    quiet: true

# The plugin makes its files group-readable, so the directory's mode must restrict access.
- name: Create the private log directory
  ansible.builtin.file:
    path: "{{ __audit_log_dir }}"
    state: directory
    mode: "0700"
  when: labkit_server.is_lab  # a rollout creates that of a managed server
