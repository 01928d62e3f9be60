---
# A lab's plays use set_fact to select an unprivileged user and an interpreter in the network link's namespace.
# Only the variables of an include take precedence over those.
- name: Run the security module transition as root
  ansible.builtin.include_tasks: step.yml
  vars:
    ansible_become: true
    ansible_become_user: root
    ansible_python_interpreter: "{{ __kernel_python }}"
    __kernel_is_first_step: true
