---
- name: Discover the server
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: find

- name: Check what the change would break
  ansible.builtin.import_role:
    name: labkit.lab.server
    tasks_from: preflight
  vars:
    __server_request:
      encryption: "{{ __encryption_request }}"

- name: Stage the server's configuration
  block:
    - name: Write the staged files
      ansible.builtin.import_tasks: stage.yml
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
    __server_files: "{{ __encryption_files }}"
    __server_is_blocked: "{{ __encryption_keys.blocked_tables is truthy }}"

- name: Finish the change
  ansible.builtin.import_tasks: finish.yml
