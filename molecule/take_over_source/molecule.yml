---
# A real build from source in /opt/slurm, run as root by units that fork. node2 reads the controller's folder.
scenario:
  test_sequence: [destroy, create, verify, destroy]
