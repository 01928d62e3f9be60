---
galaxy_info:
  author: The labkit maintainers
  description: Sets the SELinux mode of a host, and confines its database server.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
