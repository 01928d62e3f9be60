---
- name: Discover the host's server and set labkit_server
  labkit.lab.server_discover:
    platforms: "{{ __server_platforms }}"
    software: "{{ __server_required_software | default([]) }}"
    unit: "{{ server_unit }}"
    login_file: "{{ server_login_file }}"
  register: __server_discovery_result
