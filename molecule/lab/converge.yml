---
- name: Converge
  ansible.builtin.import_playbook: ../../playbooks/lab.yml
  vars:
    labkit_instances:
      both: {tls_level: required, encryption_level: full}
