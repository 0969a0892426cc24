---
- name: Skip other hosts, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_containers or 'containers' in _slurm_host.has_run)
    or _containers_manages | _is_settled(role_path, _slurm_host.settled)

- name: Take pyxis out of Slurm, and leave the packages
  slurmwright_files:
    files: [{path: "{{ _containers_plugstack }}", content: null}]
  when: _containers is none

- name: Install enroot and pyxis
  ansible.builtin.include_tasks: install.yml
  when: _containers is not none

- name: Install what enroot's hook needs to pass GPUs in
  ansible.builtin.include_tasks: nvidia.yml
  when: _containers is not none and _containers.nvidia is not none

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_containers_manages | _receipt(role_path, found)] }}"
  vars:
    found:
      packages: "{{ _containers_state.names | default([]) }}"
      paths: "{{ [_containers_state.plugin] if _containers else [] }}"
