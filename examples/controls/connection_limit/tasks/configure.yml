---
- name: Write the limit
  ansible.builtin.copy:
    content: "{{ {'max_user_connections': connection_limit_most if connection_limit_level == 'on' else 0} | labkit.lab.option_file }}"
    dest: "{{ labkit_server.option_dir }}/50-connection_limit.cnf"
    mode: "0644"
