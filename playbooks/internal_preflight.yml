---
# Run by `labkit matrix plan -i` and `labkit matrix run -i` before planning. It changes nothing.
# The message is PreflightMessage in labkit/orchestration/preflight.py.
- name: Group the load hosts
  ansible.builtin.import_playbook: internal_group_load_hosts.yml

- name: Check each machine's resources and restrictions
  hosts: "{{ __labkit_machines_without_load_hosts }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  tasks:
    - name: Refuse a host that serves clients
      ansible.builtin.import_tasks: tasks/refuse_live_server.yml

    - name: Read the available memory and disk space
      labkit.lab.host_resources_info:
        path: "{{ labkit_cache_dir }}"
      become: "{{ labkit_is_remote }}"
      register: __labkit_resources

    - name: Load the servers' sources
      ansible.builtin.include_vars:
        dir: "{{ playbook_dir }}/../roles/server/vars"
      when: labkit_required_servers is truthy

    - name: Check that the matrix's servers are available
      labkit.lab.server_availability_info:
        servers: "{{ labkit_required_servers }}"
        sources: "{{ __server_sources }}"
        platforms: "{{ __server_platforms }}"
        cache_dir: "{{ labkit_cache_dir }}"
      become: "{{ labkit_is_remote }}"
      when: labkit_required_servers is truthy

    - name: Read the boot id
      ansible.builtin.import_tasks: tasks/read_boot_id.yml
      when: labkit_check_restrictions

    - name: Configure the connection
      ansible.builtin.import_tasks: tasks/configure_connection.yml

    - name: Resolve the addresses of the machine and its load host
      ansible.builtin.include_tasks: tasks/resolve_load_host_addresses.yml
      when: labkit_load_host | default(none) is truthy

    - name: Send the resources and restrictions
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          available_memory_bytes: "{{ __labkit_resources.memory }}"
          free_disk_bytes: "{{ __labkit_resources.disk }}"
          cache_directory: "{{ labkit_cache_dir }}"
          has_load_host: "{{ labkit_load_host | default(none) is truthy }}"
          is_controller: "{{ labkit_is_controller if labkit_check_restrictions else none }}"
          is_reboot_allowed: "{{ labkit_allow_reboot | default(false) | bool if labkit_check_restrictions else none }}"
