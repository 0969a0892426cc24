---
- name: Wait for waiting commands
  ansible.builtin.import_tasks: srun.yml
  when: _slurm_host.rank != "primary"

- name: Swap Slurm's packages, and restart its daemons
  slurmwright_swap:
    step: begin
    swap: >-
      {{ _upgrade.swaps[inventory_hostname] | combine({'held': _slurm_host.packages.held, 'files': _upgrade_files}) }}
  register: _upgrade_begun

- name: Wait for the swap
  ansible.builtin.import_tasks: wait.yml
