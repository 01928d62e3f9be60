---
# YAML reads a bare off as false.
__tls_is_on: "{{ tls_level not in ['off', false] }}"
__tls_dir: "{{ labkit_server.tls_dir }}"
__tls_cipher_is_v13: "{{ tls_cipher is string and tls_cipher.startswith('TLS_') }}"
# A cipher of one version is silently ignored under the other, so tls_cipher determines the protocol version.
__tls_versions_by_cipher: "{{ ('TLSv1.3' if __tls_cipher_is_v13 else 'TLSv1.2') if tls_cipher else 'TLSv1.2,TLSv1.3' }}"
__tls_versions: "{{ __tls_versions_by_cipher if tls_version == 'any' else tls_version }}"
__tls_user_files: "{{ query('labkit.lab.tls_files', tls_ca_file, tls_cert_file, tls_key_file) | first }}"
__tls_host_files: {ca: "{{ tls_ca_file }}", cert: "{{ tls_cert_file }}", key: "{{ tls_key_file }}"}

__tls_request:
  level: "{{ tls_level if __tls_is_on else 'off' }}"
  version: "{{ tls_version }}"
  cipher: "{{ tls_cipher }}"
  key_type: "{{ tls_key_type }}"
  names: "{{ __tls_server_names | labkit.lab.string_list }}"
  has_explicit_names: "{{ tls_names is truthy }}"
  days: "{{ tls_days | int }}"
  renew_days: "{{ tls_renew_days | int }}"
  replace: "{{ tls_replace_certificates | bool }}"
  provided: "{{ __tls_user_files if __tls_is_on and not tls_remote_src | bool else {} }}"
  host_files: "{{ __tls_host_files if tls_remote_src | bool else {} }}"
  # A lab's instances have CAs of their own, whatever an inventory sets for its real servers.
  ca_dir: "{{ none if labkit_server.is_lab else tls_ca_dir }}"
  ca_generation: "{{ 1 if labkit_server.is_lab else tls_ca_generation | int }}"
  oldest_ca_generation: "{{ 1 if labkit_server.is_lab else tls_oldest_ca_generation | int }}"
  clients: "{{ [] if labkit_server.is_lab else tls_clients | labkit.lab.string_list }}"
  allow_lockout: "{{ tls_allow_lockout | labkit.lab.string_list }}"

__tls_on_options:
  tls_version: "{{ __tls_versions }}"
__tls_level_options: >-
  {{ {'require_secure_transport': true} if tls_level != 'offered' else {} if labkit_server.is_lab else __tls_flavour.history_options }}
__tls_flavours:
  mariadb:
    v13_cipher_option: ssl_cipher
    # While clients move over, these make the server count each account's logins with and without TLS.
    history_options:
      userstat: true
    "off":
      skip_ssl: null
    off_client_options:
      skip-ssl: null
  mysql:
    v13_cipher_option: tls_ciphersuites
    history_options: {}
    # MySQL would generate its own certificates, and MySQL 9 has no skip-ssl.
    "off":
      tls_version: ""
      auto_generate_certs: false
    off_client_options: {}
__tls_flavour: "{{ __tls_flavours[labkit_server.flavour] }}"
__tls_cipher_options: >-
  {{ {(__tls_flavour.v13_cipher_option if __tls_cipher_is_v13 else 'ssl_cipher'): tls_cipher} if tls_cipher else {} }}
# A managed server reverts to its distribution's default, because MariaDB 11.4's clients reject a server without TLS.
__tls_off_options: "{{ __tls_flavour['off'] if labkit_server.is_lab else {} }}"
__tls_options: >-
  {{ __tls_certificates.options | combine(__tls_on_options, __tls_level_options, __tls_cipher_options) if __tls_is_on else __tls_off_options }}

# sysbench presents a certificate at every level, so the lab's client always has one.
__tls_client_options:
  ssl-ca: "{{ __tls_dir }}/trusted.pem"
  ssl-cert: "{{ __tls_dir }}/client-cert.pem"
  ssl-key: "{{ __tls_dir }}/client-key.pem"

__tls_inventory_names: >-
  {{ [] if labkit_server.is_lab else [inventory_hostname, ansible_host | default(inventory_hostname)] }}
__tls_server_names: "{{ tls_names or __tls_inventory_names + [labkit_server.host, 'localhost'] }}"

__tls_files: >-
  {{ {labkit_server.option_dir ~ '/50-tls.cnf': __tls_options | labkit.lab.option_file,
      labkit_server.home ~ '/client.d/50-tls.cnf':
        (__tls_client_options if __tls_is_on else __tls_flavour.off_client_options) | labkit.lab.option_file('client')} }}
