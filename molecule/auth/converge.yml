---
- name: Converge
  hosts: databases
  become: true
  gather_facts: false
  pre_tasks:
    - name: Create two Unix users
      ansible.builtin.user:
        name: "{{ item }}"
        password: $5$scenario$b.PoJmhOmFlvFqdVpNb2LzR2szta9TVjcNtj38snXSA  # unix-password
      loop: [alice, bob]

    - name: Create a database account with a password for alice
      ansible.builtin.command:
        cmd: mariadb
        stdin: CREATE USER IF NOT EXISTS alice@'%' IDENTIFIED BY 'old-password'
      changed_when: false

    - name: Install oathtool, to generate one-time codes
      ansible.builtin.package:
        name: oathtool
  roles:
    - role: labkit.lab.tls
      tls_level: required
      server_allow_restart: true
    - role: labkit.lab.auth
      auth_level: totp
      auth_users: [{name: alice}, {name: bob}]
      server_allow_restart: true
