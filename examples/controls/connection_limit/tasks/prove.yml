---
- name: Prove the limit
  connection_limit_proof:
    server: "{{ labkit_server }}"
    level: "{{ connection_limit_level }}"
    most: "{{ connection_limit_most }}"
