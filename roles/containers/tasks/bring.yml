---
- name: Make a folder for the packages
  slurmwright_files:
    create_if_missing: [{path: "{{ _containers.cache }}", type: folder, owner: root}]
  register: _containers_cache

- name: Bring the packages to the host
  when: not (ansible_check_mode and _containers_cache is changed)
  block:
    - name: Download the packages that have a URL
      ansible.builtin.get_url:
        url: "{{ item.source }}"
        checksum: sha256:{{ item.sha256 }}
        dest: "{{ item.path }}"
        mode: "0644"
      environment: "{{ _slurm_hosts.plan.downloads.environment }}"
      loop: "{{ _containers.packages | rejectattr('is_built') | selectattr('is_remote') }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Copy the packages that are local files
      ansible.builtin.copy:
        src: "{{ item.source }}"
        dest: "{{ item.path }}"
        mode: "0644"
      loop: "{{ _containers.packages | rejectattr('is_built') | rejectattr('is_remote') }}"
      loop_control: {label: "{{ item.name }}"}
