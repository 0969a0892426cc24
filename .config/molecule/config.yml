---
# What every scenario shares. A scenario sets LAB_OPTIONS for `slurmwright lab up`, and its variables.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
    SLURMWRIGHT_LAB: molecule-${MOLECULE_SCENARIO_NAME}
    LAB_OS: ${LAB_OS:-debian13}
  playbooks:
    create: ../_shared/create.yml
    destroy: ../_shared/destroy.yml
    converge: ../../site.yml
verifier:
  name: testinfra
  options:
    v: true
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
