---
argument_specs:
  configure:
    options:
      stack_level:
        type: list
        elements: str
        choices: [small, mode, rival]
