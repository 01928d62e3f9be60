---
# Run by `labkit matrix run -i`.
- name: Prepare the inventory's hosts
  ansible.builtin.import_playbook: internal_prepare_hosts.yml

- name: Run the matrix
  ansible.builtin.import_playbook: internal_benchmark.yml
