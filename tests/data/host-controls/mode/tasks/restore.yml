---
- name: Put the mode back
  ansible.builtin.command:
    cmd: mv /etc/mode.found /etc/mode
    removes: /etc/mode.found
