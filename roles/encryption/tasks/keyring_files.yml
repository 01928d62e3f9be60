---
- name: Write the keyring component's manifest and configuration files
  ansible.builtin.copy:
    content: "{{ item.content | to_json }}\n"
    dest: "{{ item.path }}"
    force: "{{ not item.shared }}"
    mode: "0644"
  loop: "{{ __encryption_flavour.keyring_files }}"
  loop_control:
    label: "{{ item.path }}"
