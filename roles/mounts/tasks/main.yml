---
- name: Skip clusters with no declared storage, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_mounts.listing or 'mounts' in _slurm_host.has_run)
    or (not _mounts.lacks_mounts and _mounts_manages | _is_settled(role_path, _slurm_host.settled))

- name: Mount the shared file systems
  slurmwright_mounts:
    mounts: "{{ _mounts_manages.mounts }}"

- name: Install the wait at boot, diskusage_report and $SCRATCH
  slurmwright_files:
    files: "{{ _mounts_manages.files }}"

# `ssh HOST sbatch` reads no profile, and neither does csh.
- name: Set $SCRATCH in every session
  ansible.builtin.blockinfile:
    path: "{{ _mounts_pam_env }}"
    marker: "# {mark} Slurmwright"
    block: "{{ 'SCRATCH DEFAULT=' ~ _mounts_shared.scratch ~ '/@{PAM_USER}' if _mounts_shared.scratch else '' }}"

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: not ansible_check_mode

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_mounts_manages | _receipt(role_path)] }}"
