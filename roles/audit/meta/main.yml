---
galaxy_info:
  author: The labkit maintainers
  description: Keeps an audit log of a server's logins and queries.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
