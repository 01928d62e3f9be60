---
__encryption_flavour: "{{ __encryption_flavours[labkit_server.flavour] }}"
__encryption_key_file: "{{ labkit_server.key_dir }}/{{ __encryption_flavour.key_file }}"
__encryption_is_backup_enabled: "{{ encryption_key_backup_dir is truthy and not ansible_check_mode }}"
# YAML reads a bare off as false.
__encryption_normalized_level: "{{ 'off' if encryption_level is false else encryption_level }}"
__encryption_request:
  level: "{{ __encryption_normalized_level }}"
  allow_lockout: "{{ encryption_allow_lockout | labkit.lab.string_list }}"
__encryption_options: >-
  {{ __encryption_flavour.levels[__encryption_normalized_level]
     | combine(__encryption_flavour.rotated_options if __encryption_keys.key_id > 1 and __encryption_normalized_level != 'off' else {}) }}

__encryption_flavours:
  mariadb:
    key_file: keys.txt
    server_generates_keys: false
    keyring_options:
      plugin_load_add: file_key_management
      # Without FORCE the server starts even if the keys cannot be read.
      file_key_management: FORCE
      file_key_management_filename: "{{ __encryption_key_file }}"
    keyring_files: []
    rotated_options:
      innodb_default_encryption_key_id: "{{ __encryption_keys.key_id }}"
    levels:
      "off": {}
      tables:
        innodb_encrypt_tables: FORCE
      full:
        innodb_encrypt_tables: FORCE
        # Only a background thread encrypts the system tablespace, where the undo log is.
        innodb_encryption_threads: 1
        innodb_encrypt_log: true
        innodb_encrypt_temporary_tables: true
        encrypt_binlog: true
        encrypt_tmp_files: true
        encrypt_tmp_disk_tables: true
        aria_encrypt_tables: true
    not_covered: [MyISAM and CSV tables, Aria's log and its DYNAMIC tables, .frm files, text logs]
  mysql:
    key_file: keyring
    server_generates_keys: true
    keyring_options: {}
    rotated_options: {}
    # A shared file applies to every server that runs this executable, so an existing one is not overwritten.
    keyring_files:
      - path: "{{ labkit_server.executable }}.my"
        content: {read_local_manifest: true}
        shared: true
      - path: "{{ labkit_server.plugin_dir }}/component_keyring_file.cnf"
        content: {read_local_config: true}
        shared: true
      - path: "{{ labkit_server.manifest_dir }}/mysqld.my"
        content: {components: "file://component_keyring_file"}
        shared: false
      - path: "{{ labkit_server.manifest_dir }}/component_keyring_file.cnf"
        content: {path: "{{ __encryption_key_file }}", read_only: false}
        shared: false
    levels:
      "off": {}
      tables:
        default_table_encryption: true
      full:
        default_table_encryption: true
        innodb_redo_log_encrypt: true
        innodb_undo_log_encrypt: true
        binlog_encryption: true
    not_covered: [MyISAM and CSV tables, temporary tables and sort files, text logs]

__encryption_files: >-
  {{ {labkit_server.option_dir ~ '/40-keyring.cnf': __encryption_flavour.keyring_options | labkit.lab.option_file,
      labkit_server.option_dir ~ '/50-encryption.cnf': __encryption_options | labkit.lab.option_file}
     if __encryption_keys.in_use and not __encryption_keys.blocked_tables else {} }}
