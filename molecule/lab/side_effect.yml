---
- name: Tear down the lab
  ansible.builtin.import_playbook: ../../playbooks/down.yml
