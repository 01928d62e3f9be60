---
- name: Configure the server to start in the link's server namespace
  ansible.builtin.copy:
    src: "{{ hostvars[labkit_machine].labkit_link.server_wrapper }}"
    remote_src: true
    dest: "{{ labkit_server.home }}/wrappers.d/10-link.json"
    mode: "0600"

# This follows the downloads, because the client namespace has no other route.
# Under Mitogen each distinct path gives a host its own interpreter process.
- name: Run later tasks, probes and load generators in the link's client namespace
  ansible.builtin.set_fact:
    ansible_python_interpreter: "{{ ('/.' * groups.all.index(item) ~ hostvars[labkit_machine].labkit_link.python) | quote }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  loop: ["{{ inventory_hostname }}", "{{ labkit_machine }}"]
