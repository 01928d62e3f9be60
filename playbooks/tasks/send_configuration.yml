---
- name: Read the server's configuration
  labkit.lab.lab_instance_info:
    server: "{{ labkit_server }}"
    variables: "{{ labkit_reported_variables }}"
  register: __labkit_instance_info

- name: Send the configuration
  labkit.lab.send_message:
    socket_path: "{{ labkit_callback_socket }}"
    machine: "{{ labkit_machine }}"
    message:
      kind: configuration
      instance: "{{ labkit_server.home | basename }}"
      variables: "{{ __labkit_instance_info.variables }}"
      ignored_options: "{{ __labkit_instance_info.ignored_options }}"
