---
summary: PAM and two-factor login
priced_by: [connect]
unsupported:
  mysql: MySQL Community has no PAM plugin
conflicts:
  - options: {module: oath, prompts: code_only}
    reason: pam_oath cannot limit the guesses of a user who has no Unix account; use google_authenticator
server_options: [pam, "pam_*", "authentication_*", default_authentication_plugin, mysql_native_password]
