---
- name: Prove the audit level
  labkit.lab.audit_log_proof:
    server: "{{ labkit_server }}"
    level: "{{ __audit_normalized_level }}"
    path: "{{ __audit_log_file }}"
    events: "{{ __audit_kinds }}"
