---
# Runs once per playbook run. The condition tests a registered result, because a cached fact could be stale.
- name: Discover the server, unless it is a lab instance or already discovered
  ansible.builtin.import_tasks: discover.yml
  when: not labkit_server.is_lab | default(false) and __server_discovery_result is not defined

- name: Install the modules' dependencies and discover the server
  ansible.builtin.include_tasks: install_dependencies.yml
  when: __server_discovery_result.missing | default([]) is truthy
