---
- name: Fail if no control has a level
  ansible.builtin.fail:
    msg: Set one or more of {{ __rollout_controls | map('regex_replace', '$', '_level') | join(', ') }}.
  when: __rollout_selected is falsy

- name: Validate the variables of tls
  ansible.builtin.import_role:
    name: labkit.lab.tls
    tasks_from: validate
  when: tls_level is defined

- name: Validate the variables of hardening
  ansible.builtin.import_role:
    name: labkit.lab.hardening
    tasks_from: validate
  when: hardening_level is defined

- name: Validate the variables of encryption
  ansible.builtin.import_role:
    name: labkit.lab.encryption
    tasks_from: validate
  when: encryption_level is defined

- name: Validate the variables of audit
  ansible.builtin.import_role:
    name: labkit.lab.audit
    tasks_from: validate
  when: audit_level is defined

- name: Validate the variables of auth
  ansible.builtin.import_role:
    name: labkit.lab.auth
    tasks_from: validate
  when: auth_level is defined

- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Check what the change would break
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: preflight
  vars:
    __server_request: "{{ __rollout_request }}"

- name: Stage the server's configuration
  block:
    - name: Stage tls
      ansible.builtin.import_role:
        name: labkit.lab.tls
        tasks_from: configure
      when: tls_level is defined

    - name: Stage hardening
      ansible.builtin.import_role:
        name: labkit.lab.hardening
        tasks_from: configure
      when: hardening_level is defined

    - name: Stage encryption
      ansible.builtin.import_role:
        name: labkit.lab.encryption
        tasks_from: stage
      when: encryption_level is defined

    - name: Stage audit
      ansible.builtin.import_role:
        name: labkit.lab.audit
        tasks_from: configure
      when: audit_level is defined

    - name: Stage auth
      ansible.builtin.import_role:
        name: labkit.lab.auth
        tasks_from: configure
      when: auth_level is defined
  rescue:
    - name: Discard the staged files
      ansible.builtin.import_role:
        name: labkit.lab.server
        tasks_from: discard

- name: Apply and verify the change
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: roll_out
  vars:
    __server_files: "{{ __rollout_files }}"
    __server_is_blocked: "{{ encryption_level is defined and __encryption_keys.blocked_tables is truthy }}"

- name: Finish auth
  ansible.builtin.import_role:
    name: labkit.lab.auth
    tasks_from: finish
  when: auth_level is defined

- name: Finish encryption
  ansible.builtin.import_role:
    name: labkit.lab.encryption
    tasks_from: finish
  when: encryption_level is defined
