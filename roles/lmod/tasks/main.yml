---
- name: Skip clusters with no software, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_hosts.plan.software is none or _lmod_manages | _is_settled(role_path, _slurm_host.settled)

- name: Load Lmod in every login shell
  slurmwright_files:
    files: "{{ _lmod_manages.files }}"

# `ssh HOST sbatch` reads no profile, so its job would have no module command.
- name: Load Lmod in other bash scripts (BASH_ENV)
  ansible.builtin.lineinfile:
    path: "{{ _lmod_manages.other_paths | first }}"
    line: BASH_ENV={{ _lmod_profile }}
    create: true
    mode: "0644"

# The file belongs to zsh's package, whose install would stop at one that is there before it.
- name: Look for zsh
  ansible.builtin.stat:
    path: "{{ _slurm_host.system.zshenv }}"
  register: _lmod_zshenv

- name: Load Lmod in zsh
  ansible.builtin.lineinfile:
    path: "{{ _slurm_host.system.zshenv }}"
    line: "[[ ! -r {{ _lmod_for_zsh }} ]] || . {{ _lmod_for_zsh }}"
  when: _lmod_zshenv.stat.exists

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_lmod_manages | _receipt(role_path)] }}"
