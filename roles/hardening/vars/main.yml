---
# YAML reads a bare on or off as a boolean, and the argument spec accepts that.
__hardening_is_on: "{{ hardening_level | bool }}"
__hardening_option_file: "{{ labkit_server.option_dir }}/50-hardening.cnf"

__hardening_flavours:
  mariadb:
    # MariaDB has no value that means "no directory", but no file can exist under this path.
    no_files: /dev/null
    default_modes: STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO
    more_modes: [NO_AUTO_CREATE_USER]
    length_options: [simple_password_check_minimal_length]
    options:
      plugin_load_add: simple_password_check.so
      simple_password_check: FORCE_PLUS_PERMANENT
  mysql:
    no_files: "NULL"
    default_modes: ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO
    more_modes: []
    # The second belongs to the component, which replaces the plugin on a server that has it installed.
    length_options: [validate_password_length, loose_validate_password.length]
    # Uses the plugin: the component is registered in the datadir, so "off" could not tell who installed it.
    options:
      plugin_load_add: validate_password.so
      validate_password: FORCE_PLUS_PERMANENT

__hardening_request:
  level: "{{ 'on' if __hardening_is_on else 'off' }}"
  password_length: "{{ hardening_password_length | int }}"
  file_dir: "{{ hardening_file_dir }}"
  keep_accounts: "{{ hardening_keep_accounts | labkit.lab.string_list }}"
  test_database: "{{ hardening_test_database }}"
  accounts: "{{ hardening_accounts }}"
  allow_lockout: "{{ hardening_allow_lockout | labkit.lab.string_list }}"

__hardening_files: "{{ {__hardening_option_file: __hardening_options_result.options | default({}) | labkit.lab.option_file} }}"
