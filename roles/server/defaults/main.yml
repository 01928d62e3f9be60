---
server_flavour: mariadb
server_version: ""
server_basedir: null
server_settings: {}
server_allow_restart: false
server_replication_timeout: 300
server_unit: null
server_login_file: null
