---
galaxy_info:
  author: The labkit maintainers
  description: Authenticates users through PAM, optionally with a one-time code.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
