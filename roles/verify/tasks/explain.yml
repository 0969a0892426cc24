---
# A node that had no work is not in the play.
- name: Read slurmd's log on the first few faulty nodes
  slurmwright_daemon_log:
    name: slurmd
    log_file: "{{ _slurm_cluster.plan.slurmd[item].log_file | default('/var/log/slurm/slurmd.log') }}"
  # The logs have nothing to add to what the health check or a burn-in found.
  loop: >-
    {{ (_verify_outcome.faults | default({}) | dict2items
    | rejectattr('value', 'search', 'its health check fails|slurmwright: (health|repair|failed its burn-in)')
    | map(attribute='key') | list)[:3] | select('in', _slurm_hosts.plan.hosts) }}
  delegate_to: "{{ item }}"
  run_once: true
  register: _verify_logs
  ignore_unreachable: true

- name: Fail with the daemons' log lines
  ansible.builtin.fail:
    msg: "{{ lookup('_template', 'faults.j2', role='verify') | trim }}"
  run_once: true
