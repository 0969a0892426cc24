---
- name: Explain nodes that do not work
  ansible.builtin.import_tasks: ../../verify/tasks/explain.yml
  vars:
    _verify_outcome: "{{ _summary_nodes }}"
  when: _summary_nodes.faults | default({}) | length > 0

- name: Fail if a site role has failed
  ansible.builtin.fail:
    msg: "{{ _slurm_cluster.plan.failed_site_roles }}"
  run_once: true
  when: _slurm_cluster.plan.failed_site_roles | default("") != ""

- name: Fail if a host was left as it is
  ansible.builtin.fail:
    msg: "{{ _slurm_cluster.plan.stopped_hosts }}"
  run_once: true
  when: _slurm_cluster.plan.stopped_hosts | default("") != ""

- name: Fail while a host that has left holds the munge key
  ansible.builtin.fail:
    msg: "All changes are made, but one thing is left.\n- {{ _slurm_hosts.plan.keys_at_large }}"
  run_once: true
  when: _slurm_hosts.plan.keys_at_large != "" and not _retire_must_rotate | default(false)
