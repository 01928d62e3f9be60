---
argument_specs:
  # Only the roles selinux and lsm call this role's entry points, and they validate the user's variables.
  main:
    short_description: Internal tasks shared by the roles selinux and lsm
    options: {}
