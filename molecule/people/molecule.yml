---
# A term, with an LDAP server and a mail relay on node2. tests/conftest.py has the settings.
ansible:
  env:
    LAB_OPTIONS: --compute 2
provisioner:
  inventory:
    group_vars:
      all:
        slurm_database_memory: 128M
        slurm_manage_login: true
        slurm_storage:
          home: {already_mounted: true}
scenario:
  test_sequence: [destroy, create, verify, destroy]
