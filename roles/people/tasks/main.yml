---
# The controller asks the directory in every run, since only a run may remove many people.
- name: Skip clusters that need none of this, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    _slurm_host.people is none
    or (not (_slurm_host.people.is_primary and _slurm_host.people.follows_directory)
        and _people_manages | _is_settled(role_path, _slurm_host.settled))

- name: Update the rosters' accounts, the directory's people and the admins' sudo
  slurmwright_people:
    enrolment: "{{ _slurm_hosts.plan.enrolment }}"
    part: "{{ _slurm_host.people }}"
    admins: "{{ _slurm_host.admins }}"
    may_remove_many: "{{ _slurm_hosts.plan.may_remove_many }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_people_manages | _receipt(role_path)] }}"
