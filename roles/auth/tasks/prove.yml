---
- name: Prove the authentication level
  labkit.lab.auth_proof:
    server: "{{ labkit_server }}"
    level: "{{ auth_level }}"
    prompts: "{{ auth_prompts }}"
    is_measured: "{{ __auth_has_connect_workload }}"
