---
- name: Install the build tools
  ansible.builtin.apt:
    name: "{{ _tarballs_set.tools }}"
    update_cache: true
    lock_timeout: 1200
    install_recommends: false

- name: Configure mirrors and CA certificates
  ansible.builtin.include_role: {name: downloads, rolespec_validate: false}

- name: Make a folder for the tarball
  slurmwright_files:
    create_if_missing: [{path: "{{ _tarballs_path | dirname }}", type: folder, owner: root}]

- name: Download the tarball
  ansible.builtin.get_url:
    url: "{{ _tarballs_set.build.source }}"
    checksum: sha256:{{ _tarballs_set.build.sha256 }}
    dest: "{{ _tarballs_path }}"
    mode: "0644"
    timeout: 60
  environment: "{{ _slurm_hosts.plan.downloads.environment }}"
  when: _tarballs_set.build.is_remote

- name: Copy the tarball
  ansible.builtin.copy:
    src: "{{ _tarballs_set.build.source }}"
    dest: "{{ _tarballs_path }}"
    mode: "0644"
  when: not _tarballs_set.build.is_remote

- name: List the files of the Slurm repository, which has the headers for pyxis
  ansible.builtin.include_role: {name: packages, tasks_from: sources, rolespec_validate: false}

- name: Start the build of {{ _tarballs_set.build.key }}
  slurmwright_build:
    step: start
    build: "{{ _tarballs_set.build }}"
    script: "{{ lookup('ansible.builtin.file', _tarballs_set.build.name ~ '.sh') }}"
    sources: "{{ _packages_apt_files }}"

# Each round takes a minute, and prints a line.
- name: Wait for the build, and check its packages
  slurmwright_build:
    step: wait
    build: "{{ _tarballs_set.build }}"
  register: _tarballs_wait
  loop: "{{ range(1, 361) | list }}"
  loop_control:
    label: "minute {{ item }}: {{ _tarballs_wait.progress | default('') }}"
    break_when: _tarballs_wait.is_over | default(true)
  failed_when: _tarballs_wait.msg is defined or (item == 360 and not _tarballs_wait.is_over)
