---
- name: Read the server's denials
  ansible.builtin.import_role:
    name: labkit.lab.kernel
    tasks_from: read_denials_as_root
  when: __lsm_reads_denials

- name: Prove the stack of security modules
  labkit.lab.lsm_proof:
    server: "{{ labkit_server | default(omit) }}"
    level: "{{ omit if lsm_level is none else lsm_level }}"
    denials_info: "{{ __kernel_denials_result if __lsm_reads_denials else omit }}"
