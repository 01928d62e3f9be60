---
# Run by `labkit audit -i`. It changes nothing. labkit/audit/collect.py sets labkit_audit.
- name: Audit the server on each host
  hosts: "{{ labkit_audit.hosts | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run the audit rules
      labkit.lab.security_findings_info:
        socket: "{{ labkit_audit_socket | default(labkit_audit.socket) }}"
        user: "{{ labkit_audit_user | default(labkit_audit.user) }}"
        defaults_file: "{{ labkit_audit_defaults_file | default(labkit_audit.defaults_file) }}"
        administrators: "{{ labkit_audit.administrators + labkit_audit_administrators | default([]) }}"
        thorough: "{{ labkit_audit.thorough }}"
      register: __labkit_findings

    - name: Send the findings
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          server: "{{ __labkit_findings.server }}"
