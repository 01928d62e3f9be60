---
- name: Create the instance's directories, credentials and options
  labkit.lab.lab_instance:
    home: "{{ labkit_lab_dir }}/{{ labkit_instance_name | default(inventory_hostname) }}"
    build: "{{ labkit_build }}"
    options: "{{ __instance_common_options | combine(__instance_flavour_options[labkit_build.flavour], instance_base_settings) }}"
    settings: "{{ instance_settings }}"
    address: "{{ instance_address }}"
    client_address: "{{ instance_client_address }}"
    under_selinux: "{{ selinux_level | default(none) in ['permissive', 'enforcing'] }}"
    under_systemd: "{{ labkit_is_remote | default(false) }}"
