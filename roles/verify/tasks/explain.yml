---
- name: Read slurmd's log
  _slurm_log:
    name: slurmd
    log_file: "{{ _slurm_cluster.plan.slurmd[inventory_hostname].log_file | default('/var/log/slurm/slurmd.log') }}"
  register: _verify_log
  when: inventory_hostname in _verify_outcome.faults
  tags: always

- name: Fail with the daemons' own words
  ansible.builtin.fail:
    msg: |-
      {% for node, fault in _verify_outcome.faults.items() %}
      {{ node }}: {{ fault }}
      {% if loop.index <= 3 and hostvars[node]._verify_log.lines is defined %}
      Its slurmd says:
      {{ hostvars[node]._verify_log.lines | join('\n') }}
      {% endif %}
      {% endfor %}
      slurmctld says:
      {{ _verify_outcome.controller_log | join('\n') }}
  run_once: true
  tags: always
