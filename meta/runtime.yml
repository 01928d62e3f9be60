---
requires_ansible: ">=2.22.0"
plugin_routing:
  # Every module that returns ansible_facts, and the others that a local lab runs.
  modules:
    audit_log_proof: {action_plugin: labkit.lab.run_module}
    auth_accounts: {action_plugin: labkit.lab.run_module}
    auth_enrolment: {action_plugin: labkit.lab.run_module}
    auth_namespace: {action_plugin: labkit.lab.run_module}
    auth_proof: {action_plugin: labkit.lab.run_module}
    encryption_keys: {action_plugin: labkit.lab.run_module}
    encryption_proof: {action_plugin: labkit.lab.run_module}
    encryption_tables: {action_plugin: labkit.lab.run_module}
    hardening_options_info: {action_plugin: labkit.lab.run_module}
    hardening_proof: {action_plugin: labkit.lab.run_module}
    lab_directory: {action_plugin: labkit.lab.run_module}
    lab_instance: {action_plugin: labkit.lab.run_module}
    lab_instance_info: {action_plugin: labkit.lab.run_module}
    lab_instance_service: {action_plugin: labkit.lab.run_module}
    lab_network_link: {action_plugin: labkit.lab.run_module}
    load_agent_connection: {action_plugin: labkit.lab.run_module}
    load_tools: {action_plugin: labkit.lab.run_module}
    lsm_proof: {action_plugin: labkit.lab.run_module}
    selinux_proof: {action_plugin: labkit.lab.run_module}
    server_binaries: {action_plugin: labkit.lab.run_module}
    server_discover: {action_plugin: labkit.lab.run_module}
    server_options: {action_plugin: labkit.lab.run_module}
    software_packages: {action_plugin: labkit.lab.run_module}
    tls_accounts: {action_plugin: labkit.lab.run_module}
    tls_proof: {action_plugin: labkit.lab.run_module}
