---
- name: Install a server with sample data on each host
  hosts: databases
  become: true
  gather_facts: false
  tasks:
    - name: End the play for the scenarios that install their own server
      ansible.builtin.meta: end_play
      when: lookup('env', 'MOLECULE_SCENARIO_NAME') in ['server', 'lab']

    - name: Install a server where the image has none
      ansible.builtin.include_role:
        name: labkit.lab.server
      when: "'/' in lookup('env', 'LABKIT_TEST_SYSTEMS')"

    - name: Load the sample database
      ansible.builtin.command:
        cmd: mariadb --default-character-set=utf8mb4
        stdin: "{{ lookup('file', '../../tests/hosts/shop.sql') }}"
      changed_when: true
