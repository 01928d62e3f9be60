---
argument_specs:
  configure:
    options:
      mode_level:
        choices: [absent, lax, strict]
