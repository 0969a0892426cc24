---
# The inventory that every series starts from. The kinds of job in jobs.py ask for what it declares.
all:
  slurm_accounting: true
  slurm_database_memory: 128M
  slurm_registration_timeout: 20
  slurm_maintain_upgrade: false
  slurm_config:
    # The nodes declare more cores than the machine may have. The jobs only wait.
    SlurmdParameters: config_overrides
    SchedulerParameters: batch_sched_delay=0,sched_min_interval=200000,sched_interval=5,bf_interval=5
    Licenses: matlab:2,ansys:1
  slurm_partitions:
    main: {Nodes: ALL, Default: true, MaxTime: "2-00:00:00"}
    long: {Nodes: ALL}
    small: {Nodes: node2, MaxTime: "12:00:00"}
  slurm_users:
    alice: {uid: 2001}
  slurm_qos:
    normal: {}
    high: {Priority: 10}
  slurm_accounts:
    physics: {Users: [demo], QOS: [normal, high]}
    biology: {Users: [alice]}
  slurm_reservations:
    class: {Nodes: node2, CoreCnt: 1, Users: [alice]}
node1:
  slurm_node: {Sockets: 1, CoresPerSocket: 6, ThreadsPerCore: 1, CPUs: 6, RealMemory: 2000, Features: [fast, ib]}
node2:
  slurm_node: {Sockets: 1, CoresPerSocket: 6, ThreadsPerCore: 1, CPUs: 6, RealMemory: 2000, Features: [big, ib]}
