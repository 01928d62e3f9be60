---
- name: Set whether the server starts in its SELinux domain
  labkit.lab.lab_instance_confinement:
    server: "{{ labkit_server }}"
    module: selinux
    confines: "{{ selinux_level in ['permissive', 'enforcing'] }}"
