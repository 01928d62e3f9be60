---
# The configuration that every scenario shares. LABKIT_TEST_SYSTEMS names the hosts' systems; CONTRIBUTING.md has the choices.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}
      host_key_checking: true
      callback_result_format: yaml
      display_skipped_hosts: false
    connection:
      pipelining: true
  executor:
    args:
      ansible_playbook:
        - --inventory=/var/cache/labkit-test-hosts/running/${MOLECULE_SCENARIO_NAME}/inventory.ini
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
    prepare: ../shared/prepare.yml
verifier:
  name: testinfra
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify tests/on, side_effect, verify tests/off, destroy]
