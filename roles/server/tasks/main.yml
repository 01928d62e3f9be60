---
- name: Find or download the server build
  labkit.lab.server_binaries:
    flavour: "{{ server_flavour }}"
    version: "{{ server_version }}"
    basedir: "{{ server_basedir }}"
    source: "{{ __server_sources[server_flavour] }}"
    cache_dir: "{{ labkit_cache_dir }}"
  when: labkit_lab_dir is defined

- name: Install and configure the distribution's server
  ansible.builtin.include_tasks: managed_server.yml
  when: labkit_lab_dir is not defined
