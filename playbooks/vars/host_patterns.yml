---
# Host patterns for an inventory that may have no group `machines`, in which case every host is a machine.
# Plays load this with vars_files, because `hosts:` cannot read group_vars.
__labkit_machines_or_all: "{{ 'machines' if 'machines' in groups else 'all' }}"
# These two follow internal_group_load_hosts.yml, which creates the group labkit_load_hosts if there is a load host.
__labkit_machines_without_load_hosts: >-
  {{ 'all,!labkit_load_hosts' if __labkit_machines_or_all == 'all' and 'labkit_load_hosts' in groups else __labkit_machines_or_all }}
__labkit_machines_and_load_hosts: "{{ __labkit_machines_or_all ~ (',labkit_load_hosts' if 'labkit_load_hosts' in groups else '') }}"
