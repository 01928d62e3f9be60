---
- name: Set which accounts require a client certificate
  labkit.lab.tls_accounts:
    server: "{{ labkit_server }}"
    require_certificate: "{{ tls_level == 'mutual' }}"
