---
- name: Add the host to the group machines
  ansible.builtin.group_by:
    key: machines
  changed_when: false
  when: group_names | intersect(['machines', 'labkit_load_hosts']) is falsy

- name: Select the Python that has PyMySQL and enable SSH keepalives
  ansible.builtin.set_fact:
    labkit_is_remote: "{{ labkit_is_remote }}"
    ansible_python_interpreter: >-
      {{ ansible_python_interpreter | default('/usr/bin/python3' if labkit_is_remote else ansible_playbook_python) }}
    ansible_ssh_extra_args: >-
      {{ lookup('config', 'ssh_extra_args', plugin_type='connection', plugin_name='ssh') }} -o ServerAliveInterval=20
