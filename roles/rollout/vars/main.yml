---
__rollout_controls: [tls, hardening, encryption, audit, auth]
__rollout_selected: "{{ query('ansible.builtin.varnames', '^(' ~ __rollout_controls | join('|') ~ ')_level$') | map('regex_replace', '_level$', '') }}"
__rollout_request: >-
  {{ dict(__rollout_selected | zip(query('ansible.builtin.vars', *__rollout_selected | map('regex_replace', '^(.+)$', '__\1_request')))) }}
__rollout_files: "{{ query('ansible.builtin.vars', *__rollout_selected | map('regex_replace', '^(.+)$', '__\\1_files')) | combine }}"
