---
- name: Leave hosts that are already right
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.needs_munge_key or _slurm_host.munged_is_stale)
    and _munge_manages | _is_settled(role_path, _slurm_host.settled)

- name: Run munged with the cluster's key
  _slurm_daemon:
    name: "{{ _munge_manages.services | first }}"
    # A new key is in place on the controller before the others install it.
    restart: >-
      {{ _slurm_host.munged_is_stale or _munge_key_installed.is_new | default(false)
         or _slurm_hosts.plan.munge.source == "new" }}
    ready_command: [munge, --no-input]
    log_file: /var/log/munge/munged.log

- name: See that munged holds that key
  _slurm_munged:
  when: not ansible_check_mode

- name: See that all have the same key
  ansible.builtin.import_tasks: prove.yml

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_munge_manages | _receipt(role_path)] }}"
