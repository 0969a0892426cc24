---
- name: Skip clusters that Slurmwright has built, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.take_over is none or _take_over_manages | _is_settled(role_path, _slurm_host.settled)

- name: Note where a build from source is, and let jobs outlive a restart of slurmd
  slurmwright_files:
    files: "{{ _take_over_manages.files }}"
    create_if_missing: >-
      {{ [{'path': _take_over_manages.config_folder, 'type': 'folder', 'owner': 'root'}]
         if _take_over_manages.config_folder else [] }}

# A forking unit can stop at the first reconfigure, and would then end the jobs.
- name: Have systemd read that before anything reaches slurmd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _slurm_host.take_over.is_node

- name: Link /etc/slurm to the build's own folder
  ansible.builtin.file:
    path: /etc/slurm
    src: "{{ _take_over_manages.config_folder }}"
    state: link
    follow: false
    # It replaces only a folder that is empty.
    force: true
  when: _take_over_manages.config_folder is not none

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_take_over_manages | _receipt(role_path)] }}"
