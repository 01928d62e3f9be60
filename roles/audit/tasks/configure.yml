---
- name: Set up the audit log
  ansible.builtin.include_tasks: set_up.yml
  when: __audit_normalized_level != 'off'

- name: Write the audit options
  labkit.lab.server_options:
    files: "{{ __audit_files }}"
  when: labkit_server.is_lab  # a rollout stages those of a managed server
