---
- name: Set up PAM
  ansible.builtin.include_tasks: set_up.yml
  when: __auth_uses_pam

- name: Write the PAM plugin's options
  labkit.lab.server_options:
    files: "{{ __auth_files }}"
  when: labkit_server.is_lab  # a rollout stages those of a managed server
