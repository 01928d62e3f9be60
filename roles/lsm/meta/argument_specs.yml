---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Confine a lab's server with AppArmor, if the stack includes it
    options:
      lsm_level: &level
        description: The whole stack of security modules. In a lab, null selects the host's original state.
        type: list
        elements: str
        choices: [yama, selinux, apparmor, tomoyo, smack, landlock, bpf, ipe]
  main:
    short_description: Choose the security modules that a host boots with, and confine its MySQL or MariaDB server
    options:
      lsm_level:
        <<: *level
        required: true
      labkit_allow_reboot:
        description: Permission to reboot the host, and to restart its server. Without it, a reboot is reported as pending.
        type: bool
        default: false
      server_allow_restart:
        description: Permission to restart a server that is not yet confined.
        type: bool
        default: false
      server_unit:
        description: See the role labkit.lab.server.
      server_login_file:
        description: See the role labkit.lab.server.
        type: path
