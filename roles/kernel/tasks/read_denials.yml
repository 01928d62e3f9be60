---
- name: Read the server's denials from the logs
  labkit.lab.lsm_denials_info:
    server: "{{ labkit_server }}"
  register: __kernel_denials_result
