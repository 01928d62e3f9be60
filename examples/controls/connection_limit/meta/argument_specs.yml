---
argument_specs:
  configure:
    options:
      connection_limit_level:
        choices: ["off", "on"]
        required: true
      connection_limit_most:
        description: The most sessions that one account may have at once.
        type: int
        default: 20
