---
- name: Fail if the flavour, options or workloads are incompatible
  ansible.builtin.fail:
    msg: "{{ __auth_incompatibilities | first }}"
  when: __auth_incompatibilities is truthy

- name: Create the instance's private PAM namespace
  labkit.lab.auth_namespace:
    server: "{{ labkit_server }}"
    users: "{{ auth_users }}"
    unix_accounts: "{{ __auth_requires_password }}"
    code_module: "{{ __auth_code_module if __auth_requires_code else omit }}"
    cache_dir: "{{ labkit_cache_dir }}"
  register: __auth_namespace_result
  when: labkit_server.is_lab

- name: Install and check PAM on the host
  ansible.builtin.include_tasks: install.yml
  when: not labkit_server.is_lab

- name: Enrol and revoke users
  ansible.builtin.include_tasks: enrol.yml
  when: auth_users is truthy

- name: Write the PAM service
  ansible.builtin.template:
    src: service.j2
    dest: "{{ __auth_paths.service_file }}"
    mode: "0644"
