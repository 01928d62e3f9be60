---
- name: Read the server's denials
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: read_denials_as_root
  when: __selinux_reads_denials

- name: Prove the SELinux mode
  labkit.lab.selinux_proof:
    server: "{{ labkit_server | default(omit) }}"
    level: "{{ selinux_level or omit }}"
    denials_info: "{{ __kernel_denials_result if __selinux_reads_denials else omit }}"
