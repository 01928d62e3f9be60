---
- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Check that every account can require a client certificate
  labkit.lab.tls_accounts:
    server: "{{ labkit_server }}"
    require_certificate: true
  check_mode: true
  diff: false
  changed_when: false
  when: tls_level == 'mutual'

- name: Stage the server's configuration
  ansible.builtin.import_tasks: configure.yml

- name: Apply the staged options
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: apply

- name: Apply the changes that need a running server
  ansible.builtin.import_tasks: activate.yml
  when: ansible_check_mode or not labkit_restart_pending | default(false)
