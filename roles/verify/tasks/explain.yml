---
- name: Read slurmd's log
  _slurm_log:
    name: slurmd
    log_file: "{{ _slurm_cluster.plan.slurmd[inventory_hostname].log_file }}"
  register: _verify_log
  tags: always

- name: Fail with the daemons' own words
  ansible.builtin.fail:
    msg: |-
      {{ inventory_hostname }}: {{ _verify.faults[inventory_hostname] }}
      Its slurmd says:
      {{ _verify_log.lines | join('\n') }}
      slurmctld says:
      {{ _verify.controller_log | join('\n') }}
  tags: always
