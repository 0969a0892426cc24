---
- name: Skip clusters with no such files, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_site_files_manages.digest or _site_files_manages.files | length > 0 or 'site_files' in _slurm_host.has_run)
    or _site_files_manages | _is_settled(role_path, _slurm_host.settled)

- name: Read the private files that this host needs
  _slurm_plan:
    stage: private_files
  register: _site_files_private
  no_log: true
  when: _site_files_manages.needed | length > 0

- name: Install the site's own files
  slurmwright_files:
    files: "{{ _site_files_manages.files }}"
    private: "{{ _site_files_private.content | default({}) }}"
    put_away: "{{ _site_files_manages.other_paths | reject('in', _site_files_manages.needed) }}"
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_site_files_manages | _receipt(role_path)] }}"
