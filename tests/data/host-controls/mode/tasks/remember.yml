---
- name: Keep the mode that was found
  ansible.builtin.command:
    cmd: cp /etc/mode /etc/mode.found
    creates: /etc/mode.found
