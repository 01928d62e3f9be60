---
- name: Read the boot id
  ansible.builtin.command: cat /proc/sys/kernel/random/boot_id
  register: __labkit_boot_id
  changed_when: false
