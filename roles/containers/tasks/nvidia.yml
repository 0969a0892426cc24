---
- name: Check whether libnvidia-container-tools is missing
  slurmwright_package_info:
    packages: [libnvidia-container-tools]
    held: []
  register: _containers_nvidia

# A site that has them already has a source for them, and apt refuses a second entry.
- name: Install it from NVIDIA's repository
  when: _containers_nvidia.missing | length > 0
  block:
    - name: Fetch the repository's key
      ansible.builtin.get_url:
        url: "{{ _containers.nvidia.url }}/gpgkey"
        checksum: "{{ 'sha256:' ~ _containers.nvidia.key_sha256 if _containers.nvidia.key_sha256 else omit }}"
        dest: "{{ _containers_key }}"
        mode: "0644"
        force: true
      environment: "{{ _slurm_hosts.plan.downloads.environment }}"
      when: not ansible_check_mode

    - name: Point apt at the repository
      slurmwright_files:
        files: "{{ _containers_apt_files }}"

    - name: Read the package lists
      ansible.builtin.include_tasks: ../../packages/tasks/lists.yml
      when: not ansible_check_mode

    - name: Install libnvidia-container-tools
      ansible.builtin.apt:
        name: libnvidia-container-tools
        lock_timeout: 1200
        install_recommends: false
      when: not ansible_check_mode
