---
- name: Read the key file
  ansible.builtin.slurp:
    src: "{{ __encryption_key_file }}"
  register: __encryption_key_content
  no_log: true

- name: Store the key file on the controller
  delegate_to: localhost
  vars:
    ansible_become: false  # an inventory variable would override the become keyword
    __encryption_host_backup_dir: "{{ encryption_key_backup_dir }}/{{ inventory_hostname }}"
  block:
    - name: Create the host's backup directory
      ansible.builtin.file:
        path: "{{ __encryption_host_backup_dir }}"
        state: directory
        mode: "0700"

    # The file name contains a hash of the content, so that no backup overwrites another.
    - name: Write the key backup
      ansible.builtin.copy:
        content: "{{ __encryption_key_content.content | b64decode }}"
        dest: "{{ __encryption_host_backup_dir }}/{{ (__encryption_key_content.content | hash('sha256'))[:12] }}-{{ __encryption_flavour.key_file }}"
        mode: "0600"
      diff: false
