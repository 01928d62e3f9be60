---
labkit_is_remote: "{{ ansible_connection | default('ssh') not in ['local', 'ansible.builtin.local'] }}"
labkit_account: labkit-lab  # owns the labs on a remote host
labkit_cache_dir: >-
  {{ '/var/lib/labkit' if labkit_is_remote
     else lookup('env', 'XDG_CACHE_HOME') | default(lookup('env', 'HOME') ~ '/.cache', true) ~ '/labkit' }}
labkit_lab_dir: "{{ labkit_cache_dir }}/labs/{{ labkit_lab_name | default('lab') }}"
# The instances on each machine, if the inventory has neither a group `instances` nor `labkit_instances`.
labkit_example_instances:
  baseline: {tls_level: "off", encryption_level: "off"}
  tls: {tls_level: required, encryption_level: "off"}
  encrypted: {tls_level: "off", encryption_level: full}
  both: {tls_level: required, encryption_level: full}
labkit_machine: "{{ groups.machines | first }}"
# The collection's controls for which the inventory sets NAME_level.
labkit_controls: >-
  {{ query('varnames', '_level$') | map('regex_replace', '_level$', '') | labkit.lab.known_controls }}
labkit_host_controls: "{{ labkit_host_wide | split(',') | labkit.lab.known_controls }}"
# A container on the controller, or an SSH connection to it, has the controller's boot id. Requires tasks/read_boot_id.yml.
labkit_is_controller: "{{ not labkit_is_remote or __labkit_boot_id.stdout == lookup('file', '/proc/sys/kernel/random/boot_id') }}"
__labkit_is_new_lab: "{{ hostvars[labkit_machine].__labkit_lab_directory.changed | default(false) }}"
labkit_default_reboot_timeout: 900
labkit_datasets: []
labkit_cells: []
labkit_reported_variables: []
labkit_link_rate: null  # in bits per second
labkit_control_names: "{{ labkit_controls | map(attribute='name') }}"
labkit_proofs: "{{ lookup('labkit.lab.control_proofs', *labkit_control_names) }}"
