---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Configure PAM login
    options: &options
      auth_level:
        description: With "pam" a login requires the Unix password, and with "totp" a one-time code as well.
        choices: [password, pam, totp]
        required: true
      auth_prompts:
        description: >-
          Under totp, "separate" asks for the password and then the code. "one_field" expects the code appended to the
          password. "code_only" needs no Unix account, and is one factor.
        choices: [separate, one_field, code_only]
        default: separate
      auth_module:
        description: The PAM module that checks codes.
        choices: [google_authenticator, oath]
        default: google_authenticator
  main: &main
    short_description: Authenticate MariaDB users through PAM, optionally with a one-time code
    options:
      <<: *options
      auth_issuer:
        description: The server's name in authenticator apps. The default is inventory_hostname.
      auth_users:
        description: The users who log in through PAM. Other accounts are not changed.
        type: list
        elements: dict
        default: []
        options:
          name:
            description: The Unix user, and every database account of that name.
            required: true
          host:
            description: The host part of an account of that name, which is created if it does not exist.
          state:
            description: A revoked user's secret is deleted, their sessions are terminated, and they cannot log in.
            choices: [present, revoked]
            default: present
          password:
            description: On a lab instance only, the password of the user's private Unix account.
            no_log: true
      auth_allow_lockout:
        description: The accounts, as USER@HOST, and the other subjects of the preflight that the change may break.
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
