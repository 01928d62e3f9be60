---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Require TLS, or mutual TLS, of a server's clients
    options: &options
      tls_level:
        description: >-
          With "offered" a client may use TLS. With "required" plaintext is refused, and with "mutual" so is a client
          with no trusted certificate.
        choices: ["off", offered, required, mutual]
        required: true
      tls_version:
        description: The only protocol version to accept.
        choices: [any, TLSv1.2, TLSv1.3]
        default: any
      tls_cipher:
        description: OpenSSL cipher names, separated by colons. Names that start with TLS_ belong to TLSv1.3.
      tls_key_type:
        description: The kind of key in certificates that the role issues, RSA 2048 or ECDSA P-256.
        choices: [RSA, ECDSA]
        default: RSA
      tls_ca_file:
        description: Your own CA certificate, on the controller.
        type: path
      tls_cert_file:
        description: Your own server certificate, on the controller.
        type: path
      tls_key_file:
        description: That certificate's key, on the controller, with no passphrase.
        type: path
  main: &main
    short_description: Require TLS, or mutual TLS, of a server's clients
    options:
      <<: *options
      tls_remote_src:
        description: Whether tls_ca_file, tls_cert_file and tls_key_file are PEM files on the host.
        type: bool
        default: false
      tls_ca_dir:
        description: A directory on the controller that holds one CA for a group of servers and their clients.
        type: path
      tls_ca_generation:
        description: The generation of that CA. Increment it to rotate. The earlier generations stay trusted.
        type: int
        default: 1
      tls_oldest_ca_generation:
        description: The oldest generation that stays trusted. Raise it to end a rotation's overlap.
        type: int
        default: 1
      tls_clients:
        description: The names of the clients that get a certificate in tls_ca_dir.
        type: list
        elements: str
        default: []
      tls_replace_certificates:
        description: Permission to replace a certificate that the role did not issue with one that it does.
        type: bool
        default: false
      tls_names:
        description: The names and addresses that clients connect to. By default, those that the inventory uses.
        type: list
        elements: str
        default: []
      tls_days:
        description: The validity period, in days, of a certificate that the role issues.
        type: int
        default: 397
      tls_renew_days:
        description: A certificate that expires within this number of days is renewed.
        type: int
        default: 30
      tls_allow_lockout:
        description: The accounts, as USER@HOST, that the change may lock out.
        type: list
        elements: str
        default: []
      server_allow_restart:
        description: Permission to restart a real server. Without it, changes are staged and reported as pending.
        type: bool
        default: false
      server_unit:
        description: See the role labkit.lab.server.
      server_login_file:
        description: See the role labkit.lab.server.
        type: path
      server_replication_timeout:
        description: See the role labkit.lab.server.
        type: int
        default: 300
  validate: *main
