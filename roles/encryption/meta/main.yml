---
galaxy_info:
  author: The labkit maintainers
  description: Encrypts a server's data at rest.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
