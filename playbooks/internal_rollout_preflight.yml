---
# Run by `labkit preflight -i`. It changes nothing. labkit/preflight.py sets labkit_preflight.
- name: List what the levels would break on each host
  hosts: "{{ labkit_preflight.hosts | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Watch the server's clients and run the checks
      labkit.lab.preflight_info:
        socket: "{{ labkit_audit_socket | default(labkit_preflight.socket) }}"
        user: "{{ labkit_audit_user | default(labkit_preflight.user) }}"
        defaults_file: "{{ labkit_audit_defaults_file | default(labkit_preflight.defaults_file) }}"
        request: "{{ labkit_preflight.request }}"
        duration: "{{ labkit_preflight.duration }}"
      register: __labkit_preflight_result

    - name: Send the result
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          server: "{{ __labkit_preflight_result.preflight }}"
