---
__lsm_reads_denials: "{{ labkit_server.unit | default('') is truthy and (lsm_level is none or lsm_level is not subset(['yama', 'selinux'])) }}"
