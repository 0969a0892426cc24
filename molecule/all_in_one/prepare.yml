---
- name: Prepare a host on which munged runs with the package's own key
  hosts: slurm_controller
  gather_facts: false
  tasks:
    - name: Install munge
      ansible.builtin.package: {name: munge, update_cache: true}
      become: true

    - name: Start munged
      ansible.builtin.systemd_service: {name: munge, state: started}
      become: true
