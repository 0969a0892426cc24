---
- name: Note when to stop waiting
  ansible.builtin.set_fact:
    _upgrade_deadline: "{{ now().timestamp() | int + _upgrade.drain.timeout }}"

- name: Wait until no srun or salloc on the host waits for nodes
  slurmwright_wait_for_srun:
    deadline: "{{ _upgrade_deadline }}"
  register: _upgrade_srun
  until: _upgrade_srun.is_over | default(true)
  # Each try waits for 30 s.
  retries: "{{ _upgrade.drain.timeout // 30 + 10 }}"
  delay: 1
  when: not _upgrade.swaps[inventory_hostname].may_lose_jobs
