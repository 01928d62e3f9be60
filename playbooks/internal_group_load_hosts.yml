---
# Connects to no host.
- name: Group the load hosts that the inventory names
  hosts: "{{ __labkit_machines_or_all }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  tasks:
    - name: Add each load host to the group labkit_load_hosts
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: [labkit_load_hosts, labkit_aliases]
      loop: >-
        {{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='labkit_load_host', default='')
           | select('in', groups.all) | unique }}
      changed_when: false
