---
- name: Issue or install the certificates
  labkit.lab.tls_certificates:
    server: "{{ labkit_server }}"
    settings: "{{ __tls_request }}"
    replication_names: "{{ __labkit_rollout.replication_names | default([]) }}"
  register: __tls_certificates
  when: __tls_is_on

- name: Write the TLS options of the server and of its clients
  labkit.lab.server_options:
    files: "{{ __tls_files }}"
  when: labkit_server.is_lab  # a rollout stages those of a managed server
