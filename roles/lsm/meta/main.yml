---
galaxy_info:
  author: The labkit maintainers
  description: Chooses the security modules that a host boots with.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
