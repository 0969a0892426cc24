---
- name: Check which driver packages are missing
  slurmwright_nvidia_info:
    packages: "{{ _nvidia_driver.install.packages }}"
    companions: "{{ _nvidia_driver.install.companions }}"
    version: "{{ _nvidia_driver.install.version }}"
  register: _nvidia_driver_before

- name: Fetch the key of NVIDIA's repository
  ansible.builtin.get_url:
    url: "{{ _nvidia_driver_repository.key_url }}"
    checksum: "{{ 'sha256:' ~ _nvidia_driver_repository.key_sha256 if _nvidia_driver_repository.key_sha256 else omit }}"
    dest: "{{ _nvidia_driver_key }}"
    mode: "0644"
    force: true
  environment: "{{ _slurm_hosts.plan.downloads.environment }}"
  when: _nvidia_driver_repository is not none and _nvidia_driver_must_install

- name: Add or remove NVIDIA's repository
  slurmwright_files:
    files: "{{ _nvidia_driver_sources[_slurm_host.system.family] }}"

- name: Install the packages
  when: _nvidia_driver_must_install
  block:
    - name: Read the package lists
      ansible.builtin.include_tasks: ../../packages/tasks/lists.yml

    - name: Enable the apt components that the driver needs
      slurmwright_apt_components:
        components: "{{ _nvidia_driver_components[_nvidia_driver.install.source] }}"
      when: _slurm_host.system.name is match("debian")

    - name: Read their package lists
      ansible.builtin.include_tasks: ../../packages/tasks/lists.yml
      when: _slurm_host.system.name is match("debian")

    - name: Choose the exact version, and the kernel's headers
      slurmwright_nvidia_info:
        packages: "{{ _nvidia_driver.install.packages }}"
        companions: "{{ _nvidia_driver.install.companions }}"
        version: "{{ _nvidia_driver.install.version }}"
        origin: "{{ _nvidia_driver.install.origin }}"
        resolve: true
      register: _nvidia_driver_chosen

# Before the install, so that the next run knows a half-installed driver as ours and finishes it.
- name: Record and pin the driver version, and block nouveau
  slurmwright_files:
    files: "{{ _nvidia_driver_choice_files + [_nvidia_driver_pin] }}"

- name: Put the chosen driver in place
  when: _nvidia_driver_must_install
  block:
    - name: Unhold the old driver packages
      slurmwright_hold:
        packages: "{{ _nvidia_driver_before.held }}"
        held: false
      when: _nvidia_driver_before.held | length > 0

    - name: Install the driver and build its module (may take minutes)
      ansible.builtin.apt:
        name: "{{ _nvidia_driver_chosen.to_install }}"
        install_recommends: false
        allow_downgrade: true
        lock_timeout: 1200
        # The daemons wait until the module is loaded.
        policy_rc_d: 101
      when: _slurm_host.system.family == "debian"

    - name: Install the driver with dnf, and build its module (may take minutes)
      ansible.builtin.dnf:
        name: "{{ _nvidia_driver_chosen.to_install }}"
        install_weak_deps: false
        allow_downgrade: true
        lock_timeout: 1200
        allowerasing: true
        enablerepo: "{{ _slurm_host.system.builder_repositories }}"
      when: _slurm_host.system.family == "el"

- name: Say what would be installed
  ansible.builtin.debug:
    msg: >-
      Would install driver {{ _nvidia_driver.install.version }} ({{ _nvidia_driver.install.module }}, from
      {{ _nvidia_driver.install.source }}): {{ _nvidia_driver_before.missing | join(', ') }}.
  changed_when: true
  when: _nvidia_driver_before.missing | length > 0 and ansible_check_mode
