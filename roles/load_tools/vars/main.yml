---
# programs:    installed programs to try before downloading. PYTHON is the interpreter that runs Ansible's modules.
# version:     arguments that print the version, and fail if the program lacks a required library.
# debs:        packages to unpack otherwise.
#              With `with_installed_siblings`, installed dependencies with the same name prefix too.
# unpacked:    a glob pattern for the program among the unpacked files.
# environment: variables for the unpacked program. ROOT is replaced by the directory that it is unpacked into.
# directories: more variables. Each value is a glob pattern, replaced by the directory that matches it.
__load_tools_sources:
  sysbench:
    debs: [sysbench]
    environment:
      LUA_PATH: ROOT/usr/share/sysbench/?.lua;;
  pymysql:
    programs: [PYTHON]
    version: [-c, "import pymysql, sys; print('PyMySQL', pymysql.VERSION_STRING, 'on Python', sys.version.split()[0])"]
  mysqlclient:
    # PYTHON comes first, so that this driver and PyMySQL are measured on the same interpreter.
    programs: [PYTHON, /usr/bin/python3]
    version:
      - -c
      - import MySQLdb, sys; print('mysqlclient %d.%d.%d' % MySQLdb.version_info[:3], 'on Python', sys.version.split()[0])
    debs: [python3-mysqldb]
    unpacked: usr/bin/python3
    environment:
      PYTHONPATH: ROOT/usr/lib/python3/dist-packages
  php:
    version: [-r, "echo 'PHP ', phpversion('mysqli') && phpversion('pdo_mysql') ? PHP_VERSION : exit(1);"]
    debs: [php-cli, php-mysql]
    with_installed_siblings: true
    unpacked: usr/bin/php[0-9]*
    directories:
      LABKIT_PHP_EXTENSIONS: usr/lib/php/[0-9]*[0-9][0-9][0-9]
    arguments:
      - -n
      - -dextension_dir=${LABKIT_PHP_EXTENSIONS}
      - -dextension=mysqlnd
      - -dextension=mysqli
      - -dextension=pdo
      - -dextension=pdo_mysql
