---
summary: TLS between client and server
required_together:
  - [ca_file, cert_file, key_file]
server_options: [ssl, "ssl_*", "tls_*", "admin_ssl*", "admin_tls_*", require_secure_transport, auto_generate_certs]
