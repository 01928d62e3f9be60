---
# Stops the lab on each machine and load host, and removes its directory.
- name: Group the load hosts
  ansible.builtin.import_playbook: internal_group_load_hosts.yml

- name: Tear down the lab
  hosts: "{{ __labkit_machines_and_load_hosts }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  tasks:
    - name: Configure the connection
      ansible.builtin.import_tasks: tasks/configure_connection.yml
      when: ansible_python_interpreter is not defined

    - name: Stop the lab's processes and remove its directory
      labkit.lab.lab_directory:
        path: "{{ labkit_lab_dir }}"
        state: absent
      become: "{{ labkit_is_remote }}"
