---
- name: Fail unless labkit_allow_reboot is set
  ansible.builtin.fail:
    msg: "cannot run here: the inventory does not set labkit_allow_reboot: true"
  when: not labkit_allow_reboot | default(false) | bool

- name: Reboot the host
  ansible.builtin.reboot:
    reboot_timeout: "{{ labkit_reboot_timeout | default(labkit_default_reboot_timeout) }}"

- name: Reapply the settings that a reboot resets
  ansible.builtin.import_tasks: apply_host_controls.yml
