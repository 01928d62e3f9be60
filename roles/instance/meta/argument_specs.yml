---
argument_specs:
  main:
    short_description: A private server instance in a lab
    options:
      instance_base_settings:
        description: Server options that override the lab's own, and that controls override.
        type: dict
        default: {}
      instance_settings:
        description: Server options. They are written last, so they override any control's.
        type: dict
        default: {}
      instance_seed:
        description: The name of a data directory template. Instances with the same name copy it, so the data is loaded once.
      instance_address:
        description: The only address that the server listens on.
        default: 127.0.0.1
      instance_client_address:
        description: The only address that the lab account may connect from.
        default: 127.0.0.1
