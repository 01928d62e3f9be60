---
- name: Apply the host-wide controls
  ansible.builtin.include_role:
    name: "{{ __labkit_control.role }}"
    tasks_from: host
  loop: "{{ labkit_host_controls }}"
  loop_control:
    loop_var: __labkit_control

- name: Wait until the boot is complete and read the boot id
  ansible.builtin.shell: timeout 300 systemctl is-system-running --wait >&2; cat /proc/sys/kernel/random/boot_id
  register: __labkit_new_boot_id
  changed_when: false
