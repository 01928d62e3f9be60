---
- name: Convert the tables, which cannot be undone
  when: __encryption_keys.in_use and not __encryption_keys.blocked_tables and not labkit_restart_pending | default(false)
  block:
    - name: Apply the changes that need a running server
      ansible.builtin.import_tasks: activate.yml
      when: not __encryption_keys.is_converted or __labkit_rollout.order is truthy

    - name: Back up the keys that the server generated
      ansible.builtin.include_tasks: back_up.yml
      when: __encryption_is_backup_enabled and __encryption_flavour.server_generates_keys

    - name: Report the key file and the files that may hold plaintext
      ansible.builtin.debug:
        msg:
          keys: "{{ __encryption_key_file }}, {{ 'backed up' if __encryption_is_backup_enabled else 'with NO BACKUP: set encryption_key_backup_dir' }}"
          may still hold plaintext: "{{ encryption_plaintext_files }}"
      when: __encryption_normalized_level != 'off'
