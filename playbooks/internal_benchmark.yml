---
# Run by `labkit matrix run`, which writes the inventory and listens at labkit_callback_socket.
# The inventory has either instances or, if no workload needs a server, machines in the group labkit_serverless.
- name: Provision the lab
  ansible.builtin.import_playbook: internal_provision_lab.yml

- name: Prove the controls before measuring
  hosts: instances,labkit_serverless
  gather_facts: false
  tasks:
    - name: Prove the controls and send the proofs
      ansible.builtin.import_tasks: tasks/send_proofs.yml

    - name: Send the server's configuration
      ansible.builtin.include_tasks: tasks/send_configuration.yml
      when: labkit_reported_variables is truthy and 'labkit_serverless' not in group_names

- name: Run the benchmark
  hosts: machines
  gather_facts: false
  tasks:
    - name: Measure each block that labkit requests
      labkit.lab.run_benchmark:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          kind: ready
          host: "{{ labkit_host }}"
          tools: "{{ labkit_tool_versions }}"
          programs: "{{ labkit_tools }}"
        lab: "{{ labkit_lab_dir }}"
        tools: "{{ labkit_tools }}"

- name: Resume the instances after measuring
  hosts: instances
  gather_facts: false
  tasks:
    - name: Start or resume the instance
      ansible.builtin.import_role:
        name: labkit.lab.instance
        tasks_from: start

- name: Prove the controls after measuring
  hosts: instances,labkit_serverless
  gather_facts: false
  tasks:
    - name: Prove the controls and send the proofs
      ansible.builtin.import_tasks: tasks/send_proofs.yml

# The cleanup watchdog would do this too, but it would first have to start Ansible again.
- name: Tear down a local lab
  hosts: machines
  gather_facts: false
  tasks:
    - name: Stop the lab's processes and remove its directory
      labkit.lab.lab_directory:
        path: "{{ labkit_lab_dir }}"
        state: absent
      when: labkit_is_local_run | default(false)
