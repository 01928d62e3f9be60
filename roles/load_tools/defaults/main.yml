---
load_tools_wanted: [sysbench]
load_tools_programs: null
load_tools_files: []
load_tools_substitutes: {}
