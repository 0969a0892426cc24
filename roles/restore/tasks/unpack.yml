---
- name: Verify the archive, and check that it fits this cluster
  _slurm_plan:
    stage: restore
  register: _restore
  run_once: true

- name: Say what would be restored
  ansible.builtin.debug:
    msg: Would restore the backup of {{ _restore.plan.made_at }}.
  changed_when: true
  run_once: true
  when: ansible_check_mode

- name: Bring the archive to the controller
  delegate_to: "{{ _slurm_inventory.plan.controller }}"
  run_once: true
  when: not ansible_check_mode
  block:
    - name: Copy the archive
      ansible.builtin.copy:
        src: "{{ _restore.plan.path }}"
        dest: /var/lib/slurmwright/restore/
        directory_mode: "0755"
        mode: "0600"
      register: _restore_copy
      diff: false

    - name: Unpack the archive, and restore hosts.json and the munge key if they are missing
      slurmwright_restore:
        step: unpack
        plan: "{{ _restore.plan | combine({'path': _restore_copy.dest}) }}"
