---
# Runs on an instance, or on a machine with no server. The latter sends no `instance`, and its kernel's version.
- name: Prove the controls
  ansible.builtin.import_tasks: prove.yml

- name: Send the proofs
  labkit.lab.send_message:
    socket_path: "{{ labkit_callback_socket }}"
    machine: "{{ inventory_hostname if __labkit_is_serverless else labkit_machine }}"
    message:
      kind: proofs
      instance: "{{ omit if __labkit_is_serverless else labkit_server.home | basename }}"
      version: "{{ labkit_host.kernel if __labkit_is_serverless else labkit_server.version }}"
      proofs: "{{ labkit_proofs }}"
  vars:
    __labkit_is_serverless: "{{ 'labkit_serverless' in group_names }}"
