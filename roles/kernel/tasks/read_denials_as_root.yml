---
- name: Read the server's denials as root
  ansible.builtin.include_tasks: read_denials.yml
  vars:
    ansible_become: true
    ansible_become_user: root
    ansible_python_interpreter: "{{ __kernel_python }}"
