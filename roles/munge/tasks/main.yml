---
- name: Leave hosts that are already right
  ansible.builtin.meta: end_role
  when: not _slurm_host.needs_munge_key and _munge_manages | _is_settled(role_path, _slurm_host.settled)

- name: Run munged with the cluster's key
  _slurm_daemon:
    name: "{{ _munge_manages.services | first }}"
    read_at_start: "{{ _munge_manages.other_paths }}"
    restart: "{{ _munge_key_installed.is_new | default(false) }}"
    ready_command: [munge, --no-input]
    log_file: /var/log/munge/munged.log

# As nobody, because the credential passes through Ansible's output.
- name: Make a credential on the controller
  ansible.builtin.command: setpriv --reuid=nobody --regid=nogroup --clear-groups munge --no-input --ttl=-1
  register: _munge_credential
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  changed_when: false
  when: not ansible_check_mode

- name: Decode it on each host
  ansible.builtin.command:
    cmd: unmunge --no-output
    stdin: "{{ _munge_credential.stdout }}"
  changed_when: false
  when: not ansible_check_mode

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_munge_manages | _receipt(role_path)] }}"
