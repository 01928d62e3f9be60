---
- name: Wait for the host's turn
  labkit.lab.rollout_step:
    step: take_turn
    wave: "{{ __kernel_wave }}"
  when: __labkit_rollout.order | length > 1

- name: Change the host whose turn it is
  when: __labkit_rollout.order[__kernel_wave] == inventory_hostname
  block:
    - name: Apply the levels to the host and confine the server
      ansible.builtin.import_tasks: change.yml
      vars:
        __kernel_purpose: server

    - name: Check the host's replication if it changed
      labkit.lab.rollout_step:
        step: end_turn
        has_changed: "{{ not ansible_check_mode and (__kernel_step.changed or __kernel_step.progress.completed_actions | select | list is truthy) }}"
      when: __labkit_rollout.survey.node.channels | default([]) is truthy or __labkit_rollout.order | length > 1
