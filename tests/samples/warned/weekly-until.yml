# Warned of, naming EndTime: Slurm would make one reservation of 109 days, not one a week.
slurm_controller:
  hosts:
    node0:
slurm_compute:
  hosts:
    node[1:2]:
all:
  vars:
    slurm_node: {Sockets: 1, CoresPerSocket: 4, ThreadsPerCore: 1, RealMemory: 8000}
    slurm_reservations:
      class: {Nodes: node1, Users: [root], StartTime: "2027-01-11T14:00", EndTime: "2027-04-30T17:00", Flags: [weekly]}
