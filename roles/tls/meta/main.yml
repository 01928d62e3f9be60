---
galaxy_info:
  author: The labkit maintainers
  description: Requires TLS, or mutual TLS, of a server's clients.
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
