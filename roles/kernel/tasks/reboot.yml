---
- name: Reboot the host
  ansible.builtin.reboot:
    reboot_timeout: "{{ labkit_reboot_timeout | default(1800) }}"
    # A host that is still starting has not yet labelled /run or loaded its profiles.
    test_command: systemctl is-system-running --wait | grep -Ex 'running|degraded'

- name: Run the next transition step
  ansible.builtin.import_tasks: step.yml
