---
# Runs on machines, load hosts and instances together. Each task's condition selects one of the three.
- name: Create the machine's certificate for the load agent
  labkit.lab.load_agent_connection:
    lab: "{{ labkit_lab_dir }}"
    endpoints: "{{ __labkit_endpoints }}"
  register: __labkit_agent_connection
  when: __labkit_endpoints is defined

- name: Set up the load host
  when: "'labkit_load_hosts' in group_names and __labkit_target_names is truthy"
  vars:
    __labkit_target_names: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('__labkit_endpoints', 'defined')
         | selectattr('__labkit_endpoints.name', 'eq', inventory_hostname) | map(attribute='inventory_hostname') }}
    __labkit_target: "{{ hostvars[__labkit_target_names | first] }}"
  block:
    - name: Configure the connection
      ansible.builtin.import_tasks: configure_connection.yml

    - name: Refuse a host that serves clients
      ansible.builtin.import_tasks: refuse_live_server.yml

    # Dumps stay on the machine, which loads the data.
    - name: Select the machine's client tools and scripts
      ansible.builtin.set_fact:
        load_tools_wanted: >-
          {{ __labkit_target.load_tools_wanted | default(['sysbench']) | select('in', ['sysbench', 'pymysql', 'mysqlclient', 'php']) }}
        load_tools_programs: "{{ __labkit_target.load_tools_programs | default(none) }}"
        load_tools_files: "{{ __labkit_target.load_tools_files | default([]) | select('search', '[.]lua$') }}"

    - name: Prepare a remote host
      ansible.builtin.include_tasks: prepare_host.yml
      when: labkit_is_remote

    - name: Create the lab's directory
      labkit.lab.lab_directory:
        path: "{{ labkit_lab_dir }}"

    - name: Install the load tools
      ansible.builtin.import_role:
        name: labkit.lab.load_tools

    - name: Start the load agent
      labkit.lab.load_agent:
        lab: "{{ labkit_lab_dir }}"
        endpoints: "{{ __labkit_target.__labkit_endpoints }}"
        machine_certificate: "{{ __labkit_target.__labkit_agent_connection.certificate }}"
        tools: "{{ labkit_tools }}"
        versions: "{{ labkit_tool_versions }}"
        under_systemd: "{{ labkit_is_remote }}"
      register: __labkit_agent

- name: Fail if the load agent is not running
  ansible.builtin.fail:
    msg: >-
      The load host {{ labkit_load_host }} is not ready.{{
      ' Is it within --limit?' if ansible_limit is defined and labkit_callback_socket is not defined else '' }}
  when: __labkit_endpoints is defined and hostvars[labkit_load_host].__labkit_agent.agent is not defined

- name: Connect to the load agent
  labkit.lab.load_agent_connection:
    lab: "{{ labkit_lab_dir }}"
    endpoints: "{{ __labkit_endpoints }}"
    agent: "{{ hostvars[labkit_load_host].__labkit_agent.agent }}"
  when: __labkit_endpoints is defined

- name: Set the instance's addresses
  when: "'instances' in group_names and hostvars[labkit_machine].labkit_load_host | default(none) is truthy"
  block:
    - name: Fail if the instance's machine has failed
      ansible.builtin.fail:
        msg: "{{ labkit_machine }} has no connection to its load host."
      when: labkit_machine not in ansible_play_hosts

    - name: Listen on the machine's address and allow only the load host
      ansible.builtin.set_fact:
        instance_address: "{{ hostvars[labkit_machine].__labkit_endpoints.machine_address }}"
        instance_client_address: "{{ hostvars[labkit_machine].__labkit_endpoints.client_address }}"
