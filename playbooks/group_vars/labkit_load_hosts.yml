---
# A load host may also have a lab of its own, under the default name `lab`.
labkit_lab_dir: "{{ labkit_cache_dir }}/labs/{{ labkit_lab_name | default('load') }}"
