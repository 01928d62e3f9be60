---
galaxy_info:
  author: The labkit maintainers
  description: Provides a MariaDB or MySQL build.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
