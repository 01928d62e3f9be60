---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.hosts, down, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
