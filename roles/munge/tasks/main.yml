---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.needs_munge_key or _slurm_host.munged_is_stale)
    and _munge_manages | _is_settled(role_path, _slurm_host.settled)

- name: Start munged with the cluster's key
  slurmwright_munged:
    # A new key is in place on the controller before the others install it.
    restart: >-
      {{ _slurm_host.munged_is_stale or _munge_key_installed.is_new | default(false)
         or _slurm_hosts.plan.munge.source == "new" }}

- name: Check that all hosts have the same munge key
  ansible.builtin.import_tasks: prove.yml

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_munge_manages | _receipt(role_path)] }}"
