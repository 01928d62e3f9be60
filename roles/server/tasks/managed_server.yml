---
- name: Discover the server if labkit manages it already
  ansible.builtin.import_tasks: discover.yml
  vars:
    __server_required_software: ["{{ __server_software }}"]

- name: Install and start a new server
  ansible.builtin.include_tasks: install_server.yml
  when: not __server_discovery_result.is_discovered

- name: Check that the server has the requested flavour and version
  ansible.builtin.fail:
    msg: >-
      server_flavour and server_version request {{ server_flavour }} {{ server_version }}, but this host runs
      {{ labkit_server.flavour }} {{ labkit_server.version }}, which is left unchanged.
  when: >-
    labkit_server.flavour != server_flavour
    or (server_version | string | length > 0 and not (labkit_server.version ~ '.').startswith(server_version ~ '.'))

- name: Apply the options in server_settings
  ansible.builtin.import_tasks: apply.yml
  vars:
    __server_files: "{{ {labkit_server.option_dir ~ '/99-settings.cnf': server_settings | labkit.lab.option_file} }}"
