---
argument_specs:
  main:
    short_description: Install and run the distribution's MariaDB or MySQL; in a lab, provide a build of it
    options:
      server_flavour:
        description: The server flavour.
        choices: [mariadb, mysql]
        default: mariadb
      server_version:
        description: The leading parts of its version, such as "8.4". If empty, the machine's default version is used.
        default: ""
      server_basedir:
        description: In a lab, the base directory of an installed build to use. It is not modified.
        type: path
      server_settings:
        description: Outside a lab, server options. They are written last, so they override any control's.
        type: dict
        default: {}
      server_allow_restart:
        description: Permission to restart a real server. Without it, changes are staged and reported as pending.
        type: bool
        default: false
      server_unit:
        description: The server's systemd unit, if it is not mariadb, mysqld or mysql.
      server_login_file:
        description: >-
          An option file on the host with an administrator's login. By default /root/.my.cnf, or else root by the
          socket with no password.
        type: path
      server_replication_timeout:
        description: The seconds to wait for a replica to connect to its source and to catch up.
        type: int
        default: 300
