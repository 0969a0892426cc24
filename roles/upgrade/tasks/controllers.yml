---
- name: Wait for waiting commands, while the backups still run
  ansible.builtin.import_tasks: srun.yml
  when: _slurm_host.rank == "primary"

- name: Swap the controller while its backups are stopped
  when: _slurm_host.rank == "primary"
  block:
    # One that took over now would write old state over the new.
    - name: Stop the backup controllers
      ansible.builtin.systemd_service: {name: slurmctld, state: stopped}
      delegate_to: "{{ item }}"
      loop: "{{ _upgrade.backups_to_stop }}"

    - name: Swap slurmdbd and slurmctld
      ansible.builtin.import_tasks: main.yml

    - name: Start the backup controllers that have the new Slurm already
      ansible.builtin.systemd_service: {name: slurmctld, state: started}
      delegate_to: "{{ item }}"
      loop: "{{ _upgrade.backups_to_stop | reject('in', _upgrade.swaps) }}"
  rescue:
    - name: Start the backup controllers again, if the old Slurm is back
      ansible.builtin.systemd_service: {name: slurmctld, state: started}
      delegate_to: "{{ item }}"
      loop: "{{ _upgrade.backups_to_stop }}"
      when: ansible_failed_result.version | default(none) == _upgrade.swaps[inventory_hostname].old_version

    - name: Stop the upgrade
      ansible.builtin.fail:
        msg: "The upgrade has stopped at the controller. The task above says why, and which Slurm it runs now."

- name: Swap the backup controllers
  ansible.builtin.import_tasks: main.yml
  when: _slurm_host.rank == "backup"
