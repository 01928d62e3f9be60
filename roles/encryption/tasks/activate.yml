---
- name: Convert existing tables to the encryption level
  labkit.lab.encryption_tables:
    server: "{{ labkit_server }}"
    level: "{{ __encryption_normalized_level }}"
    key_file: "{{ __encryption_key_file }}"
    key_id: "{{ __encryption_keys.key_id }}"
    iops: "{{ encryption_rewrite_iops }}"
    is_verified: "{{ 'encryption' in labkit_verified | default({}) }}"
  when: __encryption_keys.in_use
