---
# Runs on a machine that sets labkit_load_host. It changes nothing.
- name: Validate labkit_load_host
  ansible.builtin.fail:
    msg: "labkit_load_host: {{ __labkit_errors | select | first }}"
  when: __labkit_errors | select | list is truthy
  vars:
    __labkit_sharing_machines: >-
      {{ groups.machines | map('extract', hostvars) | selectattr('labkit_load_host', 'defined')
         | selectattr('labkit_load_host', 'eq', labkit_load_host) | map(attribute='inventory_hostname') }}
    __labkit_errors:
      - "{{ labkit_load_host ~ ' is not a host of this inventory' if labkit_load_host not in groups.all else none }}"
      - "{{ labkit_load_host ~ ' is in the group machines too' if labkit_load_host in groups.machines else none }}"
      - >-
        {{ __labkit_sharing_machines | join(' and ') ~ ' would disturb each other on one load host; give each its own'
           if __labkit_sharing_machines[1:] else none }}
      - "{{ 'a link puts the client on this machine, so use either a link or a load host' if labkit_link_rate else none }}"

- name: Look up the route to the load host
  labkit.lab.route_info:
    source: "{{ labkit_address | default(omit) }}"
    destination: "{{ __labkit_load_host_vars.labkit_address | default(__labkit_load_host_vars.ansible_host | default(labkit_load_host)) }}"
  vars:
    __labkit_load_host_vars: "{{ hostvars[labkit_load_host] }}"
  register: __labkit_outbound_route

- name: Look up the route from the load host
  labkit.lab.route_info:
    source: "{{ __labkit_outbound_route.destination }}"
    destination: "{{ __labkit_outbound_route.source }}"
  delegate_to: "{{ labkit_load_host }}"
  become: "{{ hostvars[labkit_load_host].labkit_is_remote }}"
  register: __labkit_return_route

- name: Store the endpoints' addresses
  ansible.builtin.set_fact:
    __labkit_endpoints:
      name: "{{ labkit_load_host }}"
      address: "{{ __labkit_outbound_route.destination }}"
      machine_address: "{{ __labkit_outbound_route.source }}"
      client_address: "{{ __labkit_return_route.default_source }}"
