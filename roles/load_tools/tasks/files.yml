---
- name: Create directories for the workloads' input files
  ansible.builtin.file:
    path: "{{ labkit_lab_dir }}/files{{ item }}"
    state: directory
    mode: "0700"
  loop: "{{ load_tools_files | map('dirname') | unique }}"

# A dump may be several gigabytes, so a local run links to it instead of copying it.
- name: Link to the input files on the controller
  ansible.builtin.file:
    src: "{{ load_tools_substitutes.get(item, item) }}"
    dest: "{{ labkit_lab_dir }}/files{{ item }}"
    state: link
    follow: false
  loop: "{{ load_tools_files }}"
  when: ansible_connection == 'local'

- name: Copy the input files to the host
  ansible.builtin.copy:
    src: "{{ load_tools_substitutes.get(item, item) }}"
    dest: "{{ labkit_lab_dir }}/files{{ item }}"
    mode: "0600"
  diff: false
  loop: "{{ load_tools_files }}"
  when: ansible_connection != 'local'
