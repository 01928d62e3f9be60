---
- name: Find or download the load tools
  labkit.lab.load_tools:
    tools: "{{ __load_tools_sources | dict2items | selectattr('key', 'in', load_tools_wanted) | items2dict }}"
    lmbench: "{{ 'lmbench' in load_tools_wanted }}"
    cache_dir: "{{ labkit_cache_dir }}"

- name: Copy the workloads' programs
  ansible.builtin.copy:
    src: "{{ load_tools_programs }}"
    dest: "{{ labkit_lab_dir }}/programs.zip"
    mode: "0600"
  when: load_tools_programs is truthy

- name: Deploy the workloads' input files
  ansible.builtin.include_tasks: files.yml
  when: load_tools_files is truthy
