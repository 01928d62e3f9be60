---
- name: Fail if the host's own server is in use
  labkit.lab.lab_host_check:
  become: true
  when: labkit_is_remote and not labkit_allow_live_server | default(false) | bool
