---
# The service file is removed last, so accounts may still use PAM while it exists.
- name: Check whether the PAM service file exists
  ansible.builtin.stat:
    path: "{{ __auth_paths.service_file }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: __auth_service_stat
  when: not __auth_uses_pam and not __labkit_is_new_lab | default(false)

- name: Update the accounts' authentication methods
  ansible.builtin.include_tasks: accounts.yml
  when: >-
    __auth_uses_pam or __auth_service_stat.stat.exists | default(false)
    or (auth_users is truthy and labkit_server.flavour not in __auth_manifest.unsupported)
