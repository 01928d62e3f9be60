---
# Run before down.yml, after a matrix with host-wide controls. To run it manually, list them: -e labkit_host_wide=lsm,selinux
- name: Restore each machine's original state
  hosts: "{{ __labkit_machines_or_all }}"
  gather_facts: false
  vars_files: [vars/host_patterns.yml]
  tasks:
    - name: Configure the connection
      ansible.builtin.import_tasks: tasks/configure_connection.yml

    - name: Wait for a host that is rebooting
      ansible.builtin.wait_for_connection:
        timeout: "{{ labkit_reboot_timeout | default(labkit_default_reboot_timeout) }}"

    - name: Read the boot id
      ansible.builtin.import_tasks: tasks/read_boot_id.yml

    - name: Revert the run's changes
      become: true
      when: not labkit_is_controller
      block:
        - name: Stop the lab's instances
          labkit.lab.lab_directory:
            path: "{{ labkit_lab_dir }}"
            state: stopped
      always:
        - name: Restore the host
          ansible.builtin.include_role:
            name: "{{ __labkit_control.role }}"
            tasks_from: restore
          loop: "{{ labkit_host_controls }}"
          loop_control:
            loop_var: __labkit_control
