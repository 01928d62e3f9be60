---
# The role rollout imports this entry point, for which Ansible validates the role's variables.
[]
