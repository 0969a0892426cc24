---
- name: Build and hand out each set of packages
  ansible.builtin.include_tasks: one.yml
  loop: "{{ _slurm_hosts.plan.builds }}"
  loop_control: {loop_var: _tarballs_set, label: "{{ _tarballs_set.build.key }}"}
