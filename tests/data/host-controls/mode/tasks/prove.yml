---
- name: Read the mode
  ansible.builtin.command: cat /etc/mode
  register: mode_seen
  changed_when: false

- name: Judge it
  ansible.builtin.set_fact:
    mode_proof:
      level: "{{ mode_level }}"
      status: "{{ 'pass' if mode_seen.stdout == mode_level else 'fail' }}"
      evidence: "{{ mode_seen.stdout }}"
      details: {}
