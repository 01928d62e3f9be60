---
namespace: labkit
name: lab
version: 0.1.0
readme: README.md
authors:
  - The labkit maintainers
description: Applies MySQL and MariaDB security controls, and proves each by its behaviour.
tags: [database, security, mysql, mariadb]
build_ignore:
  - .*
  - ansible_collections
  - benchmarks
  - labkit
  - labkit-runs
  - molecule
  - scripts
  - tests
  - uv.lock
