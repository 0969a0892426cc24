---
- name: Stop jobs from starting
  slurmwright_rotate_munge_key:
    step: pause
  register: _munge_rotation_paused
  delegate_to: "{{ _slurm_rotation.plan.controller }}"
  run_once: true

- name: Wait for the running jobs, whose srun would fail during the switch
  when: _munge_rotation_paused.jobs | length > 0 and not _slurm_rotation.plan.allow_job_loss
  run_once: true
  block:
    - name: List the running jobs
      ansible.builtin.debug:
        msg: >-
          No job starts now. Waiting up to {{ _slurm_rotation.plan.timeout }} s (slurm_drain_timeout) for
          {{ _munge_rotation_paused.jobs }}. After a Ctrl-C, jobs start again within a minute.

    - name: Wait for the running jobs to end
      slurmwright_rotate_munge_key:
        step: wait
        deadline: "{{ _munge_rotation_paused.time + _slurm_rotation.plan.timeout }}"
      register: _munge_rotation_wait
      until: _munge_rotation_wait.is_over | default(true)
      # Each try waits for 30 s.
      retries: "{{ _slurm_rotation.plan.timeout // 30 + 2 }}"
      delay: 1
      delegate_to: "{{ _slurm_rotation.plan.controller }}"

- name: Drain the nodes that will not get the new key
  slurmwright_drain:
    reasons: "{{ _slurm_rotation.plan.holds }}"
    takes_over: []
  delegate_to: "{{ _slurm_rotation.plan.controller }}"
  run_once: true
  when: _slurm_rotation.plan.holds | length > 0
