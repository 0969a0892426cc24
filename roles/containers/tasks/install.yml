---
- name: Bring the packages
  ansible.builtin.import_tasks: bring.yml

- name: Check that pyxis fits this Slurm release
  slurmwright_pyxis_info:
    packages: "{{ _containers.packages }}"
  register: _containers_state

# The apt module would skip a rebuild that has the same version.
- name: Install the packages
  when: _containers_state.outdated | length > 0 and not ansible_check_mode
  block:
    - name: Read the package lists
      ansible.builtin.include_tasks: ../../packages/tasks/lists.yml

    - name: Install enroot and pyxis
      ansible.builtin.command:
        argv: "{{ apt_get.split() + _containers_state.outdated }}"
      vars:
        apt_get: >-
          apt-get install --yes --reinstall --allow-downgrades --no-remove --no-install-recommends
          -o Dpkg::Options::=--force-confold -o DPkg::Lock::Timeout=1200
      environment: {DEBIAN_FRONTEND: noninteractive}
      changed_when: true

- name: Give enroot its folders and user namespaces
  slurmwright_files:
    files: "{{ _containers_files + [_containers_state.record] }}"

# A failure is the answer that the next task acts on.
- name: Check whether users may create user namespaces
  ansible.builtin.command: setpriv --reuid=nobody --regid=65534 --clear-groups unshare --user --mount true
  register: _containers_namespace
  changed_when: false
  failed_when: false
  check_mode: false

- name: Allow user namespaces now
  ansible.builtin.command: /usr/lib/systemd/systemd-sysctl 60-slurmwright-containers.conf
  changed_when: true
  # Where AppArmor confines namespaces, only enroot's own profile lets a program use one.
  when: _containers_namespace.rc != 0 and not _slurm_host.system.confines_namespaces

- name: Turn on enroot's hooks for MPI and PyTorch
  ansible.builtin.file:
    src: /usr/share/enroot/hooks.d/{{ item }}
    dest: /etc/enroot/hooks.d/{{ item }}
    state: link
  loop: "{{ _containers_hooks }}"
  when: not (ansible_check_mode and _containers_state.outdated | length > 0)

- name: Include plugstack.conf.d in plugstack.conf
  ansible.builtin.lineinfile:
    path: /etc/slurm/plugstack.conf
    line: include /etc/slurm/plugstack.conf.d/*.conf
    create: true
    mode: "0644"

# With container_scope=job, pyxis removes a job's containers when it ends, and spares the user's other jobs.
- name: Register pyxis as a SPANK plugin
  slurmwright_files:
    create_if_missing: [{path: /run/pyxis, type: folder, owner: root}]
    files:
      - path: "{{ _containers_plugstack }}"
        content: |
          # Managed by Slurmwright.
          required {{ _containers_state.plugin }} container_scope=job
