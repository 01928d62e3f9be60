---
# Prepares an ordinary inventory for internal_provision_lab.yml: sets up each machine, and adds a host alias for each instance.
- name: Group the load hosts
  ansible.builtin.import_playbook: internal_group_load_hosts.yml

- name: Prepare the machines and add their instances to the inventory
  hosts: "{{ __labkit_machines_without_load_hosts }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  vars:
    __labkit_listed_instances: "{{ groups.instances | default([]) if labkit_instances is not defined else [] }}"
    __labkit_requested_instances: "{{ labkit_instances | default({} if __labkit_listed_instances else labkit_example_instances) }}"
  tasks:
    - name: Fail if the inventory is ambiguous or --limit excludes the instances
      ansible.builtin.fail:
        msg: >-
          {{ 'Instances are added as the play runs, so end --limit with ",instances".' if 'machines' in groups or not __labkit_listed_instances
             else 'This inventory has a group "instances", so name the hosts that hold the lab in a group "machines".' }}
      when: >-
        (__labkit_listed_instances | length > 0 and 'machines' not in groups)
        or (ansible_limit is defined and __labkit_requested_instances | length > 0 and not ansible_limit is search('instances|labkit_aliases'))

    - name: Configure the connection
      ansible.builtin.import_tasks: tasks/configure_connection.yml

    - name: Refuse a host that serves clients
      ansible.builtin.import_tasks: tasks/refuse_live_server.yml
      when: labkit_callback_socket is not defined  # a matrix run has checked that before planning

    - name: Resolve the addresses of the machine and its load host
      ansible.builtin.include_tasks: tasks/resolve_load_host_addresses.yml
      when: labkit_load_host | default(none) is truthy

    - name: Add an alias for each instance on each machine
      labkit.lab.add_instance_host:
        name: "{{ item.0 }}-{{ item.1 }}"
        machine: "{{ item.0 }}"
        variables: "{{ __labkit_requested_instances[item.1] | default({}, true) | combine({'labkit_instance_name': item.1}) }}"
      loop: "{{ ansible_play_hosts | product(__labkit_requested_instances) }}"
      changed_when: false
      no_log: true  # an alias carries its machine's passwords

    - name: Copy each machine's connection variables to its listed instances
      labkit.lab.add_instance_host:
        name: "{{ item }}"
        machine: "{{ hostvars[item].labkit_machine }}"
        variables: {}
      loop: "{{ __labkit_listed_instances }}"
      when: hostvars[hostvars[item].labkit_machine].labkit_is_remote
      changed_when: false
      no_log: true

    - name: Prepare a remote host
      ansible.builtin.include_tasks: tasks/prepare_host.yml
      when: labkit_is_remote

    # The lab of a matrix is always new, so only lab.yml can find one that was set up with a load host.
    - name: Fail if the existing lab was set up with a load host
      labkit.lab.load_agent_connection:
        lab: "{{ labkit_lab_dir }}"
      when: __labkit_endpoints is not defined and labkit_callback_socket is not defined

- name: Connect each machine to its load host
  hosts: "{{ ['machines', 'instances', 'labkit_load_hosts'] | select('in', groups) or 'all' }}"
  gather_facts: false
  tasks:
    - name: Set up the load host connection and the instances' addresses
      ansible.builtin.include_tasks: tasks/set_up_load_host.yml
      when: "'labkit_load_hosts' in groups"
