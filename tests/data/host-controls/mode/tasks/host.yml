---
- name: Set the mode, and log it
  ansible.builtin.shell: echo {{ mode_level | quote }} | tee -a /etc/mode.log >/etc/mode
  changed_when: true
