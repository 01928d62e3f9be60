---
# tls_level has no default, so that the role changes a server's protection only on explicit request.
tls_version: any
tls_cipher: null
tls_key_type: RSA
tls_ca_file: null
tls_cert_file: null
tls_key_file: null
tls_remote_src: false
tls_ca_dir: null
tls_ca_generation: 1
tls_oldest_ca_generation: 1
tls_clients: []
tls_replace_certificates: false
tls_names: []
tls_days: 397
tls_renew_days: 30
tls_allow_lockout: []
