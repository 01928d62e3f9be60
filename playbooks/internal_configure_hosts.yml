---
# Run by `labkit matrix run` before each group of a matrix with a host-wide control.
- name: Apply the host configuration of the next group
  hosts: machines
  gather_facts: false
  become: true
  tasks:
    - name: Configure the connection
      ansible.builtin.import_tasks: tasks/configure_connection.yml

    - name: Read the boot id
      ansible.builtin.import_tasks: tasks/read_boot_id.yml

    - name: Fail if the host is the controller
      ansible.builtin.fail:
        msg: "cannot run here: labkit never changes the machine that it runs on"
      when: labkit_is_controller

    - name: Stop the previous group's instances
      labkit.lab.lab_directory:
        path: "{{ labkit_lab_dir }}"
        state: stopped
      when: not labkit_require_new_boot

    - name: Save the host's original state
      ansible.builtin.include_role:
        name: "{{ __labkit_control.role }}"
        tasks_from: remember
      loop: "{{ labkit_host_controls if labkit_save_original_state else [] }}"
      loop_control:
        loop_var: __labkit_control

    - name: Apply the host-wide controls
      ansible.builtin.import_tasks: tasks/apply_host_controls.yml
      when: labkit_configuration_changed or not labkit_require_new_boot

    # If applying the controls did not reboot the host, two group runs would share a boot and count as two replicates.
    - name: Reboot unless the controls have just done so
      ansible.builtin.include_tasks: tasks/reboot_host.yml
      when: labkit_require_new_boot and (not labkit_configuration_changed or __labkit_new_boot_id.stdout == __labkit_boot_id.stdout)

    - name: Send the boot id
      labkit.lab.send_message:
        socket_path: "{{ labkit_callback_socket }}"
        message:
          boot_id: "{{ __labkit_new_boot_id.stdout }}"
