---
# A server takes no short cut: what the kernel exports is in no receipt.
- name: Skip hosts that serve nothing
  ansible.builtin.meta: end_role
  when: _file_server_exports | length == 0 and not _slurm_host.storage.has_exports

- name: Turn quotas on for the disks that lack them
  slurmwright_enable_quotas:
    exports: "{{ _file_server_exports }}"
  when: _slurm_host.storage.lacks_quotas

- name: Write the NFS exports
  slurmwright_files:
    files: "{{ _file_server_manages.files }}"
    create_if_missing: "{{ _file_server_manages.create_if_missing }}"
  register: _file_server_files

- name: Start the NFS server
  slurmwright_daemon:
    name: nfs-server
  when: _file_server_exports | length > 0

# This also makes the server forget who was in which group, so a new member gets in at once.
- name: Reload the exports (exportfs -r)
  ansible.builtin.command: exportfs -r
  register: _file_server_exportfs
  changed_when: false
  # It also fails for a faulty export of the site's own, and then has done ours all the same.
  failed_when: >-
    _file_server_exportfs.rc != 0
    and _file_server_exports | map(attribute='folder') | select('in', _file_server_exportfs.stderr) | length > 0
  when: not ansible_check_mode

- name: Start rquotad, so that NFS clients can show quotas
  slurmwright_daemon:
    name: "{{ _file_server_rquotad }}"
    read_at_start: ["{{ _file_server_drop_in }}"]
    restart: "{{ _file_server_drop_in in _file_server_files.written }}"
    ready_port: 875
  when: _file_server_has_quotas
