---
# Run by `labkit workload import --load`, which then uses the instance and takes the lab down.
- name: Provision the lab
  ansible.builtin.import_playbook: internal_provision_lab.yml

- name: Report the load tools
  hosts: machines
  gather_facts: false
  tasks:
    - name: Send the paths of the load tools
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        machine: "{{ inventory_hostname }}"
        message:
          tools: "{{ labkit_tools }}"
