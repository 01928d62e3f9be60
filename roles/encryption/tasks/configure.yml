---
- name: Create, rotate or restore the keys
  labkit.lab.encryption_keys:
    server: "{{ labkit_server }}"
    path: "{{ __encryption_key_file }}"
    level: "{{ __encryption_normalized_level }}"
    generation: "{{ encryption_key_generation }}"
    allow_rewrite: "{{ encryption_allow_rewrite }}"
    allow_restart: "{{ server_allow_restart | default(false) }}"
    backup: "{{ lookup('file', encryption_key_restore, rstrip=false) if encryption_key_restore else omit }}"
  register: __encryption_keys

- name: Report an unused backup
  ansible.builtin.debug:
    msg: "encryption_key_restore is not used: {{ __encryption_key_file }} matches the server's current data."
  when: __encryption_keys.ignores_backup

- name: Configure the keyring component
  ansible.builtin.include_tasks: keyring_files.yml
  when: __encryption_flavour.keyring_files is truthy and __encryption_keys.in_use and not __encryption_keys.blocked_tables

# Once created, the keys stay loaded at every level: old logs and undo pages still need them.
- name: Write the encryption options
  labkit.lab.server_options:
    files: "{{ __encryption_files }}"
  when: labkit_server.is_lab and __encryption_keys.in_use  # a rollout stages those of a managed server
