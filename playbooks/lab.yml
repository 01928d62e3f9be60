---
# Provisions a lab, proves its controls and leaves it running. down.yml removes it.
- name: Prepare the inventory's hosts
  ansible.builtin.import_playbook: internal_prepare_hosts.yml

- name: Provision the lab
  ansible.builtin.import_playbook: internal_provision_lab.yml

- name: Prove each instance
  hosts: instances
  gather_facts: false
  tasks:
    - name: Prove the controls
      ansible.builtin.import_tasks: tasks/prove.yml

    - name: Print the proofs and fail unless each passed
      ansible.builtin.debug:
        msg: "{{ labkit_proofs[item].level }}: {{ labkit_proofs[item].status }}: {{ labkit_proofs[item].evidence }}"
      failed_when: labkit_proofs[item].status != 'pass'
      loop: "{{ labkit_control_names }}"

    - name: Copy the instance's credentials to the load host
      labkit.lab.load_agent_credentials:
        server: "{{ labkit_server }}"
      when: hostvars[labkit_machine].__labkit_endpoints is defined

    - name: Print the commands for using the lab
      ansible.builtin.debug:
        msg:
          connect: >-
            {{ __labkit_load_host_client if __labkit_load_host_name else __labkit_ssh_prefix ~ labkit_server.client_program | quote }}
            --defaults-file={{ (__labkit_client_directory ~ '/client.cnf') | quote }} lab
          administer: "{{ __labkit_ssh_prefix }}{{ labkit_server.client_program | quote }} --defaults-file={{ (labkit_server.home ~ '/admin.cnf') | quote }}"
          take down: >-
            ansible-playbook {{ (playbook_dir ~ '/down.yml') | quote }}
            -i {{ ansible_inventory_sources | map('quote') | join(' -i ') }}{{ __labkit_connection_option }}
      vars:
        __labkit_ssh_prefix: "{{ 'ssh -t ' ~ labkit_machine | quote ~ ' sudo -u ' ~ labkit_account ~ ' ' if labkit_is_remote else '' }}"
        __labkit_load_host_name: "{{ hostvars[labkit_machine].__labkit_endpoints.name | default(none) }}"
        __labkit_load_host_client: >-
          {{ 'ssh -t ' ~ __labkit_load_host_name | quote ~ ' sudo -u ' ~ labkit_account ~ ' ' if hostvars[__labkit_load_host_name].labkit_is_remote else '' }}{{
          hostvars[__labkit_load_host_name].__labkit_agent.client_program | quote }}
        __labkit_client_directory: >-
          {{ hostvars[__labkit_load_host_name].labkit_lab_dir ~ '/' ~ labkit_server.home | basename
             if __labkit_load_host_name else labkit_server.home }}
        __labkit_connection_option: "{{ '' if labkit_is_remote or hostvars[labkit_machine].ansible_connection is defined else ' -c local' }}"
