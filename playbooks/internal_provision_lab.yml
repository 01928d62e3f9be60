---
- name: Prepare each machine
  hosts: machines
  gather_facts: false
  tasks:
    - name: Create the lab's directory
      labkit.lab.lab_directory:
        path: "{{ labkit_lab_dir }}"
        account: "{{ labkit_account if labkit_is_remote else omit }}"
      register: __labkit_lab_directory

    - name: Install the load tools
      ansible.builtin.import_role:
        name: labkit.lab.load_tools

    - name: Create the network link
      labkit.lab.lab_network_link:
        lab: "{{ labkit_lab_dir }}"
        bits_per_second: "{{ labkit_link_rate }}"
      when: labkit_link_rate is truthy

- name: Provision each instance with its controls
  hosts: instances
  gather_facts: false
  tasks:
    - name: Install the server
      ansible.builtin.import_role:
        name: labkit.lab.server

    - name: Configure the instance
      ansible.builtin.import_role:
        name: labkit.lab.instance
        tasks_from: configure

    - name: Configure the controls
      ansible.builtin.include_role:
        name: "{{ __labkit_control.role }}"
        tasks_from: configure
      loop: "{{ labkit_controls }}"
      loop_control:
        loop_var: __labkit_control

    - name: Attach the instance to the network link
      ansible.builtin.include_tasks: tasks/attach_network_link.yml
      when: labkit_link_rate is truthy

    - name: Start the instance
      ansible.builtin.import_role:
        name: labkit.lab.instance
        tasks_from: start

    - name: Activate the controls
      ansible.builtin.include_role:
        name: "{{ __labkit_control.role }}"
        tasks_from: activate
      loop: "{{ labkit_controls }}"
      loop_control:
        loop_var: __labkit_control
