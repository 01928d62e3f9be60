---
- name: Start the server
  labkit.lab.lab_instance_service:
    server: "{{ labkit_server }}"
    datasets: "{{ labkit_datasets }}"
    tools: "{{ hostvars[labkit_machine].labkit_tools | default({}) }}"
    seed: "{{ (labkit_lab_dir ~ '/seeds/' ~ instance_seed) if instance_seed else omit }}"
