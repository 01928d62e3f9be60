---
__selinux_reads_denials: "{{ labkit_server is defined and selinux_level in ['permissive', 'enforcing'] }}"
