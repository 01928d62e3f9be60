---
# Run by `labkit doctor`. It changes nothing. The message is DoctorMessage in labkit/doctor.py.
- name: Check each machine's prerequisites
  hosts: "{{ __labkit_machines_or_all }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  vars:
    # How to install each prerequisite that the server role has no package for. PYTHON stands for the modules' interpreter.
    __labkit_remedies:
      mysql: {otherwise: "# install MySQL from Oracle, or name an unpacked build as basedir"}
      pymysql: {otherwise: PYTHON -m pip install pymysql}
      mysqlclient: {apt-get: python3-mysqldb, dnf: python3-mysqlclient}
      php: {apt-get: php-cli php-mysql, dnf: php-cli php-mysqlnd}
      namespaces: {apt-get: util-linux, dnf: util-linux}
      link: {apt-get: iproute2 util-linux, dnf: iproute iproute-tc util-linux}
  tasks:
    - name: Load the roles' software sources
      ansible.builtin.include_vars:
        dir: "{{ playbook_dir }}/../roles/{{ item }}/vars"
      loop: [server, load_tools]

    - name: Test privilege escalation
      ansible.builtin.ping:
      become: true
      register: __labkit_sudo_test
      ignore_errors: true
      when: labkit_is_remote

    - name: Check the prerequisites
      labkit.lab.prerequisites_info:
        cache_dir: "{{ labkit_cache_dir }}"
        servers: "{{ __server_sources }}"
        tools: "{{ __load_tools_sources | combine({'openssl': {'version': ['version']}}) }}"
        platforms: "{{ __server_platforms }}"
        remedies: "{{ __labkit_remedies }}"
        is_real_host: "{{ labkit_is_remote }}"
        sudo_error: "{{ __labkit_sudo_test.msg | default('sudo failed') if __labkit_sudo_test is failed else '' }}"
      register: __labkit_prerequisites

    - name: Send the findings
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          host: "{{ __labkit_prerequisites.host }}"
          findings: "{{ __labkit_prerequisites.findings }}"
