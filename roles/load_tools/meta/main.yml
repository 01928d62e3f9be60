---
galaxy_info:
  author: The labkit maintainers
  description: Provides the load generators and the workloads' programs.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
