---
- name: Drain the nodes
  ansible.builtin.import_tasks: wait.yml
  when: not ansible_check_mode

- name: Rotate the key
  when: not ansible_check_mode
  block:
    - name: Hand out the new key
      ansible.builtin.import_tasks: hand_out.yml

    - name: Switch to the new key
      ansible.builtin.import_tasks: switch.yml
      vars:
        _munge_rotation_key: new

    - name: Check that all hosts have the same munge key
      ansible.builtin.import_tasks: ../../munge/tasks/prove.yml

  rescue:
    - name: Go back to the old key
      ansible.builtin.import_tasks: switch.yml
      vars:
        _munge_rotation_key: old

    - name: Note that the rotation failed
      ansible.builtin.set_fact:
        _munge_rotation_failed: true

# Outside the block, since there is no way back once a host has forgotten the old key.
- name: Forget the other key, and let jobs start again
  slurmwright_rotate_munge_key:
    step: end
  ignore_unreachable: true
  when: not ansible_check_mode

- name: Fail if the cluster is back on its old key
  ansible.builtin.fail:
    msg: The rotation could not finish, for the reason above, and the cluster is back on its old key.
  run_once: true
  when: _munge_rotation_failed is defined

- name: Summary
  ansible.builtin.debug:
    msg: |-
      {{ 'Would give' if ansible_check_mode else 'Gave' }} {{ ansible_play_hosts | length }} hosts a new munge key.
      {% if ansible_check_mode and _slurm_rotation.plan.running %}
      Would first stop jobs from starting, and wait for {{ _slurm_rotation.plan.running }}.
      {% endif %}
      {% if _slurm_rotation.plan.away %}
      Away, and cut off until site.yml reaches them: {{ _slurm_rotation.plan.away }}
      {% endif %}
  run_once: true
