---
- name: Drain the nodes and wait for their jobs
  ansible.builtin.import_role: {name: drain, rolespec_validate: false}
  vars:
    _drain: >-
      {{ _upgrade.drain | combine({'nodes': ansible_play_batch, 'waits': not _upgrade.in_place
                                   and ansible_play_batch | select('in', _upgrade.swaps) | length > 0}) }}

- name: Swap slurmd
  ansible.builtin.import_tasks: main.yml
  when: inventory_hostname in _upgrade.swaps and _slurm_host.rank == "other"

- name: Test and resume the nodes
  ansible.builtin.import_role: {name: admit, rolespec_validate: false}
  vars:
    _admit: "{{ _upgrade.admit | combine({'nodes': ansible_play_batch | intersect(_upgrade.admit.nodes)}) }}"

- name: Explain nodes that do not work
  ansible.builtin.import_tasks: ../../verify/tasks/explain.yml
  vars:
    _verify_outcome: "{{ _admit_result }}"
  when: _admit_result.faults | default({}) | length > 0
