---
- name: Prove the encryption level
  labkit.lab.encryption_proof:
    server: "{{ labkit_server }}"
    level: "{{ __encryption_normalized_level }}"
    not_covered: "{{ __encryption_flavour.not_covered }}"
