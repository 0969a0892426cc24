---
- name: Stop slurmd, and wipe the munge key
  slurmwright_retire_node:
    keep_key: "{{ inventory_hostname in _slurm_hosts.plan.errand.keep_key }}"
  register: _retire_result
  ignore_unreachable: true
  when: inventory_hostname in _slurm_hosts.plan.errand.nodes

- name: Record which removed nodes answered
  ansible.builtin.group_by:
    key: _slurm_retired
  changed_when: false
  when: _retire_result is not skipped and _retire_result is not unreachable

- name: Find the removed hosts that still hold the munge key
  ansible.builtin.set_fact:
    _retire_holders: "{{ holders }}"
    _retire_must_rotate: "{{ holders | intersect(_slurm_hosts.plan.errand.nodes) | length > 0 }}"
  vars:
    holders: >-
      {{ _slurm_hosts.plan.departed | dict2items | rejectattr('key', 'in', groups._slurm_retired | default([]))
         | items2dict }}
  run_once: true

- name: Select all other hosts for a new munge key
  ansible.builtin.group_by:
    key: _slurm_rotating
  changed_when: false
  when: _retire_must_rotate and inventory_hostname not in missed
  vars:
    missed: "{{ _slurm_hosts.plan.errand.nodes | reject('in', _slurm_hosts.plan.errand.keep_key) }}"

- name: Record the removed hosts on the controller
  slurmwright_log_run:
    departed: "{{ _retire_holders }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode

- name: Say what became of the removed nodes
  ansible.builtin.debug:
    msg: |-
      {{ 'Would remove' if ansible_check_mode else 'Removed' }}: {{ _slurm_hosts.plan.errand.nodes | join(',') }}
      {% if _slurm_hosts.plan.errand.to_unlist %}
      Take it out of the inventory now, or site.yml brings it back: {{ _slurm_hosts.plan.errand.to_unlist | join(',') }}
      {% endif %}
      {% if _retire_must_rotate %}
      Not reached, so it still holds the munge key: {{ missed | join(',') }}
      So the cluster gets a new key. If its disk is gone, run this with -e slurm_disk_gone={{ missed | join(',') }}.
      {% endif %}
  vars:
    missed: "{{ _slurm_hosts.plan.errand.nodes | select('in', _retire_holders) }}"
  run_once: true
