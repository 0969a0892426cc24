---
- name: Write a test file to the controller's StateSaveLocation
  slurmwright_check_shared_state:
    step: leave
    folder: "{{ _slurm_hosts.plan.shared_state.folder }}"
    text: "{{ _slurm_inventory.scratch | basename }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true

- name: Look for the test file on each backup controller
  slurmwright_check_shared_state:
    step: find
    folder: "{{ _slurm_hosts.plan.shared_state.folder }}"
    text: "{{ _slurm_inventory.scratch | basename }}"
  register: _preflight_token
  delegate_to: "{{ item }}"
  loop: "{{ _slurm_hosts.plan.shared_state.backups }}"
  run_once: true

- name: Remove the test file
  slurmwright_check_shared_state:
    step: remove
    folder: "{{ _slurm_hosts.plan.shared_state.folder }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true

- name: Refuse a state folder that is not shared
  ansible.builtin.fail:
    msg: |-
      Refused, for 1 fault:
      - StateSaveLocation ({{ blind | join(',') }}): {{ _slurm_hosts.plan.shared_state.folder }} is not the
        controller's folder there, so that backup would take over with an empty queue.
        Fix: Mount one file system on every controller, and set slurm_config.StateSaveLocation to a folder in it.
  vars:
    blind: "{{ _preflight_token.results | rejectattr('is_there') | map(attribute='item') }}"
  run_once: true
  when: blind | length > 0
