---
- name: Say what would be built
  ansible.builtin.debug:
    msg: "Would {{ 'build' if _tarballs_set.is_due else 'hand out' }} {{ _tarballs_set.build.key }}."
  changed_when: true
  run_once: true
  when: ansible_check_mode

- name: Build the packages
  ansible.builtin.include_tasks: compile.yml
  when: _tarballs_set.is_due and inventory_hostname == _tarballs_set.origin and not ansible_check_mode

- name: Hand out the packages
  when: _tarballs_set.receivers | length > 0 and not ansible_check_mode
  vars:
    _tarballs_archive: /var/cache/slurmwright/builds/{{ _tarballs_set.build.key }}.tar
  block:
    - name: Fetch the packages from the host that has them
      ansible.builtin.fetch:
        src: "{{ _tarballs_archive }}"
        dest: "{{ _slurm_inventory.scratch }}/"
        flat: true
      delegate_to: "{{ _tarballs_set.origin }}"
      run_once: true
      changed_when: false

    - name: Copy the packages to the hosts that lack them
      ansible.builtin.copy:
        src: "{{ _slurm_inventory.scratch }}/{{ _tarballs_archive | basename }}"
        dest: "{{ _tarballs_archive | dirname }}/"
        mode: "0644"
        directory_mode: "0755"
      when: inventory_hostname in _tarballs_set.receivers

    - name: Unpack them there
      slurmwright_build:
        step: unpack
        build: "{{ _tarballs_set.build }}"
      when: inventory_hostname in _tarballs_set.receivers
