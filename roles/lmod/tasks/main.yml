---
- name: Leave clusters with no software, and hosts that are already right
  ansible.builtin.meta: end_role
  when: _slurm_hosts.plan.software is none or _lmod_manages | _is_settled(role_path, _slurm_host.settled)

- name: Offer the modules in every login shell
  _slurm_files:
    files: "{{ _lmod_manages.files }}"

# `ssh HOST sbatch` reads no profile, so its job would have no module command.
- name: Offer them to bash scripts that had no login shell
  ansible.builtin.lineinfile:
    path: "{{ _lmod_manages.other_paths | first }}"
    line: BASH_ENV={{ _lmod_profile }}
    create: true
    mode: "0644"

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_lmod_manages | _receipt(role_path)] }}"
