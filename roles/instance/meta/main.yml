---
galaxy_info:
  author: The labkit maintainers
  description: A private server instance in a lab.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
