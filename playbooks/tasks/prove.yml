---
- name: Prove the controls
  ansible.builtin.include_role:
    name: "{{ __labkit_control.role }}"
    tasks_from: prove
  loop: "{{ labkit_controls }}"
  loop_control:
    loop_var: __labkit_control
