---
summary: hardened accounts, options and files
server_options: [local_infile, secure_file_priv, symbolic_links, "validate_password*", "*_password_check*"]
