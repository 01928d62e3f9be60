---
- name: Delete the secrets of revoked users
  ansible.builtin.include_tasks: enrol.yml
  when: not __auth_uses_pam and auth_users is truthy

# Secrets are kept, so that enrolled authenticators work again if auth_level returns to totp.
- name: Remove the PAM service
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ (__auth_lab_files if labkit_server.is_lab else []) + [__auth_paths.service_file] }}"
  when:
    - not __auth_uses_pam
    # The accounts of a server that stays stopped still use it, and would fall back to the service "other".
    - labkit_server.is_lab or __labkit_rollout.survey.node is truthy or not labkit_restart_pending
