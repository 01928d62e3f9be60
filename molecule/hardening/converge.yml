---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  pre_tasks:
    - name: Create insecure accounts and a test database, on the first run only
      ansible.builtin.shell:
        cmd: mariadb && touch /root/insecure-defaults-created
        stdin: >-
          CREATE USER ''@localhost, open@'%', root@'%' IDENTIFIED BY 'remote';
          CREATE DATABASE test;
          GRANT ALL ON test.* TO PUBLIC;
        creates: /root/insecure-defaults-created
  roles:
    - role: labkit.lab.hardening
      hardening_level: "on"
      hardening_accounts:
        - {name: reporter, host: 127.0.0.1, database: shop, access: read, password: Reporter-password-1}
      server_allow_restart: true
