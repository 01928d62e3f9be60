---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the hosts
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', harness, 'up', scenario] + (['--bare'] if scenario in ['server', 'lab'] else []) }}"
        chdir: "{{ playbook_dir }}/../.."
      vars:
        scenario: "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"
        harness: "{{ 'tests.kernel' if (playbook_dir ~ '/../' ~ scenario ~ '/needs-guest') is exists else 'tests.hosts' }}"
      changed_when: true
