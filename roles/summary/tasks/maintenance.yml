---
- name: Stop here until the last batch, or one that fails
  ansible.builtin.meta: end_role
  when:
    - _slurm_hosts.plan.errand.nodes | sort(case_sensitive=true) | last not in ansible_play_batch
    - _admit_result.faults | default({}) | length == 0

- name: Sum up the test jobs
  ansible.builtin.set_fact:
    _summary_nodes: >-
      {{ errand.nodes | sort(case_sensitive=true) | map('extract', hostvars)
         | selectattr('_admit_result', 'defined') | map(attribute='_admit_result') | list
         | _report_nodes(errand.nodes, {'it cannot be reached': errand.unreachable}) }}
  vars:
    errand: "{{ _slurm_hosts.plan.errand }}"
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: >-
      {{ 'Would drain and work on ' ~ _slurm_hosts.plan.errand.nodes | join(',') if ansible_check_mode
         else lookup('_template', 'nodes.j2') | trim }}
  run_once: true

- name: Fail if a node cannot take jobs
  ansible.builtin.import_tasks: verdict.yml
