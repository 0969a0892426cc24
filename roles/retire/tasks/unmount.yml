---
# While its servers still let the node in: later, unwritten data is lost and a dead mount can hang systemd.
- name: Unmount the shared file systems
  slurmwright_mounts:
    release: [all]
    lazily: true
  ignore_unreachable: true
  when:
    - inventory_hostname in _slurm_hosts.plan.errand.nodes
    - inventory_hostname not in _slurm_hosts.plan.errand.keep_key
