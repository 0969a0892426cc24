---
- name: Check the inventory
  _slurm_plan:
    stage: inventory
  register: _slurm_inventory
  run_once: true

- name: Name the slurm_ variables that are left to the site's own roles
  ansible.builtin.debug:
    msg: "{{ _slurm_inventory.notes | join('\n') }}"
  run_once: true
  when: _slurm_inventory.notes | length > 0
