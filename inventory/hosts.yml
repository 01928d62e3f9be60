---
# A lab on this machine. Each instance is an inventory host: an alias of the machine that it runs on.
machines:
  hosts:
    localhost:

instances:
  hosts:
    baseline:
    tls:
      tls_level: required
    encrypted:
      encryption_level: full
    both:
      tls_level: required
      encryption_level: full
  vars:
    server_flavour: mariadb
    tls_level: "off"
    encryption_level: "off"

all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
