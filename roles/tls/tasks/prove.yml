---
- name: Prove the TLS level
  labkit.lab.tls_proof:
    server: "{{ labkit_server }}"
    level: "{{ tls_level if __tls_is_on else 'off' }}"
    version: "{{ tls_version }}"
    cipher: "{{ tls_cipher }}"
    cells: "{{ labkit_cells }}"
    tools: "{{ hostvars[labkit_machine].labkit_tools | default({}) }}"
