---
# YAML reads a bare `off` as false.
__audit_normalized_level: "{{ audit_level or 'off' }}"
__audit_manifest: "{{ 'audit' | labkit.lab.control_manifest }}"
# In a lab, the log is outside the directories that the encryption proof scans for plaintext.
__audit_log_dir: "{{ labkit_server.home if labkit_server.is_lab else labkit_server.log_dir }}/audit"
__audit_log_file: "{{ __audit_log_dir }}/audit.log"
__audit_kinds: "{{ audit_events | labkit.lab.string_list | unique }}"
__audit_statement_events: >-
  {{ __audit_kinds | map('regex_replace', '^', 'QUERY_') | list or (['QUERY'] if __audit_normalized_level == 'queries' else []) }}
# A lab's proof reads the file, whatever an inventory sets for its real servers.
__audit_uses_syslog: "{{ audit_output == 'syslog' and not labkit_server.is_lab }}"
__audit_request:
  level: "{{ __audit_normalized_level }}"
  events: "{{ __audit_kinds }}"
  output: "{{ audit_output }}"
  file_megabytes: "{{ audit_file_megabytes | int }}"
  old_files: "{{ audit_old_files | int }}"
  unsupported_reason: "{{ __audit_manifest.unsupported.get(labkit_server.flavour) }}"
  allow_lockout: "{{ audit_allow_lockout | labkit.lab.string_list }}"
__audit_syslog_options:
  server_audit_output_type: syslog
  server_audit_syslog_facility: "{{ audit_syslog_facility }}"
__audit_options: "{{ __audit_file_options | combine(__audit_syslog_options if __audit_uses_syslog else {}) }}"
__audit_file_options:
  plugin_load_add: server_audit
  # The server does not start without the plugin, and UNINSTALL PLUGIN is refused.
  server_audit: FORCE_PLUS_PERMANENT
  server_audit_logging: true
  server_audit_events: "{{ (['CONNECT'] + __audit_statement_events) | join(',') }}"
  server_audit_output_type: file
  server_audit_file_path: "{{ __audit_log_file }}"
  server_audit_file_rotate_size: "{{ audit_file_megabytes }}M"
  server_audit_file_rotations: "{{ 1 if labkit_server.is_lab else audit_old_files }}"
  server_audit_query_log_limit: "{{ audit_query_bytes }}"

__audit_files: >-
  {{ {labkit_server.option_dir ~ '/50-audit.cnf': (__audit_options if __audit_normalized_level != 'off' else {}) | labkit.lab.option_file} }}
