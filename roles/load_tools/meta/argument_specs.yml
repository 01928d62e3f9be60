---
argument_specs:
  main:
    short_description: Provide the load generators and the workloads' programs
    options:
      load_tools_wanted:
        description: The tools to find, or to unpack into the cache.
        type: list
        elements: str
        default: [sysbench]
      load_tools_programs:
        description: The archive of the workloads' programs, on the controller.
        type: path
      load_tools_files:
        description: Absolute paths, on the controller, of the dumps and scripts that the workloads read.
        type: list
        elements: str
        default: []
      load_tools_substitutes:
        description: For some of those paths, another file on the controller that is copied under that name.
        type: dict
        default: {}
