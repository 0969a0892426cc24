---
- name: Install the backup program
  slurmwright_files:
    files: "{{ _backup_program }}"

- name: Make the archive on the controller
  ansible.builtin.command: /usr/local/sbin/slurmwright-backup
  register: _backup_made
  changed_when: true

- name: Keep a copy on this machine
  when: _backup.copy_to != "" and not ansible_check_mode
  block:
    # Ansible writes the copy with the usual umask, so it lands in a private folder first.
    - name: Create a private folder for the copy
      ansible.builtin.file:
        path: "{{ _backup.copy_to }}/.incoming"
        state: directory
        mode: "0700"
      delegate_to: localhost
      # A cluster that was taken over may have a host of that name.
      vars: &on_this_machine {ansible_connection: local, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
      become: false

    - name: Fetch the archive
      ansible.builtin.fetch:
        src: "{{ _backup_made.stdout }}"
        dest: "{{ _backup.copy_to }}/.incoming/"
        flat: true
      register: _backup_copy
      no_log: true

    - name: Verify the copy
      _slurm_plan:
        stage: backup_copy

    - name: Move the copy to slurm_backup_to
      ansible.builtin.command:
        argv:
          - sh
          - -c
          - chmod 600 "$1" && mv "$1" "$2"
          - sh
          - "{{ _backup_copy.dest }}"
          - "{{ _backup.copy_to }}"
      delegate_to: localhost
      vars: *on_this_machine
      become: false
      changed_when: true

- name: Summary
  ansible.builtin.debug:
    msg: |-
      Backup: {{ inventory_hostname }}:{{ _backup_made.stdout }}
      {% if _backup.copy_to %}Copy: {{ _backup.copy_to }}/{{ _backup_made.stdout | basename }}
      {% endif %}It holds the munge key, so whoever reads it can be root on the cluster.
  when: not ansible_check_mode
