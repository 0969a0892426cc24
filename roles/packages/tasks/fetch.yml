---
- name: Fetch Slurm's new packages, and check that they fit
  slurmwright_fetch_upgrade:
    wanted:
      held: "{{ _slurm_host.packages.held }}"
      others: "{{ _slurm_host.packages.libraries }}"
      version: "{{ _slurm_host.upgrade.version }}"
      further_repositories: "{{ _slurm_host.system.builder_repositories }}"
      replaces_debians: "{{ _slurm_host.upgrade.replaces_debians }}"
      plugins: >-
        {{ _slurm_host.containers.packages | selectattr('name', 'eq', 'pyxis') | map(attribute='path')
           if _slurm_host.containers else [] }}
    sources: "{{ _packages_files }}"
    is_controller: "{{ _slurm_host.rank == 'primary' }}"
  register: _packages_fetched
