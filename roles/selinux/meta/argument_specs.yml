---
argument_specs:
  # A matrix can set the options of this entry point.
  configure:
    short_description: Confine a lab's server with SELinux
    options:
      selinux_level: &level
        description: With "disabled" the kernel boots without SELinux. In a lab, null selects the host's original state.
        choices: [disabled, permissive, enforcing]
  main:
    short_description: Set a host's SELinux mode, and confine its MySQL or MariaDB server
    options:
      selinux_level:
        <<: *level
        required: true
      selinux_despite_denials:
        description: Switch to enforcing even if the policy has logged denials for the server.
        type: bool
        default: false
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
