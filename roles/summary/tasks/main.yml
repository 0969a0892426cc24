---
- name: Sum up the test jobs
  ansible.builtin.set_fact:
    _summary_nodes: >-
      {{ [_verify, _admit_result | default({})]
         | _report_nodes(_slurm_cluster.plan.verify.expected, _slurm_cluster.plan.verify.unvisited) }}
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ lookup('_template', 'summary.j2') | trim }}"
  run_once: true

# remove_node.yml first cleans the nodes that it has removed.
- name: Fail if a node cannot take jobs
  ansible.builtin.import_tasks: verdict.yml
  run_once: true
  when: _slurm_playbook | default('site') != 'remove_node'
