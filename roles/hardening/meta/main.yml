---
galaxy_info:
  author: The labkit maintainers
  description: Hardens a server's accounts, options and files.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
