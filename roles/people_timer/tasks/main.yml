---
- name: Skip hosts that need no timer, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.people_timer or 'people_timer' in _slurm_host.has_run)
    or _people_timer_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install slurmwright-people, and start or stop its timer
  slurmwright_daemon:
    name: "{{ _people_timer_manages.services | first }}"
    files: "{{ _people_timer_manages.files }}"
    read_at_start: ["{{ _people_timer_unit }}"]
    running: "{{ _people_timer is not none }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_people_timer_manages | _receipt(role_path)] }}"
