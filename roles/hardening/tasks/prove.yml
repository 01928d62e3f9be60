---
- name: Prove the hardening level
  labkit.lab.hardening_proof:
    server: "{{ labkit_server }}"
    level: "{{ 'on' if __hardening_is_on else 'off' }}"
