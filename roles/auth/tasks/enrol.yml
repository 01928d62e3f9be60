---
- name: Generate secrets for new users and delete those of revoked users
  labkit.lab.auth_enrolment:
    directory: "{{ __auth_paths.state_dir }}"
    users: "{{ auth_users }}"
    enrol: "{{ __auth_requires_code }}"
    issuer: "{{ auth_issuer or inventory_hostname }}"
    emergency_codes: "{{ __auth_code_module.has_emergency_codes }}"
    cache_dir: "{{ labkit_cache_dir if labkit_server.is_lab else omit }}"
  register: __auth_enrolment_result

- name: Report the paths of the enrolment files
  ansible.builtin.debug:
    msg: "Give each of these to its user, then delete it and the .png beside it: {{ __auth_enrolment_result.enrolment_files | join(', ') }}"
  when: __auth_enrolment_result.enrolment_files is truthy
