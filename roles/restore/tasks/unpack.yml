---
- name: Read the archive from end to end, and see that it fits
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

- name: Bring it to the controller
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

    - name: Unpack it, and add the record of the hosts and the key if they are missing
      _slurm_restore:
        step: unpack
        plan: "{{ _restore.plan | combine({'path': _restore_copy.dest}) }}"
