---
- name: Read slurmd's log
  slurmwright_daemon_log:
    name: slurmd
    log_file: "{{ _slurm_cluster.plan.slurmd[inventory_hostname].log_file | default('/var/log/slurm/slurmd.log') }}"
  register: _verify_log
  ignore_unreachable: true
  when: inventory_hostname in _verify_outcome.faults
  tags: always

- name: Fail with the daemons' log lines
  ansible.builtin.fail:
    msg: "{{ lookup('_template', 'faults.j2', role='verify') | trim }}"
  run_once: true
  tags: always
