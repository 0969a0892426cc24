---
- name: Skip other hosts, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.ssh_side is not none or 'ssh_to_jobs' in _slurm_host.has_run)
    or _ssh_to_jobs_manages | _is_settled(role_path, _slurm_host.settled)

- name: Allow SSH only for admins and users with a job on the node
  slurmwright_pam_slurm_adopt:
    enabled: "{{ _slurm_host.ssh_side == 'node' }}"
    node: "{{ inventory_hostname }}"
    users: "{{ _slurm_host.admins.users }}"
    groups: "{{ _slurm_host.admins.groups }}"

- name: Set up host-based SSH between login hosts and nodes
  slurmwright_hostbased_ssh:
    side: "{{ _slurm_host.ssh_side or omit }}"
    hosts: "{{ _ssh_to_jobs_manages.trusted }}"
    admins: "{{ _slurm_host.admins }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_ssh_to_jobs_manages | _receipt(role_path)] }}"
