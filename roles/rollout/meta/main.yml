---
galaxy_info:
  author: The labkit maintainers
  description: Apply several controls to a server with one preflight and one restart
  license: See the collection
  min_ansible_version: "2.22"
allow_duplicates: true
