---
galaxy_info:
  author: The labkit maintainers
  description: Changes a host's security modules, for the roles selinux and lsm.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
