---
argument_specs:
  main:
    short_description: Runs slurmdbd on the controller, with a local MariaDB or your own database server.
    author: Slurmwright
    options:
      slurm_accounting:
        type: bool
        default: false
        description: Record every job in a database, track GPUs, and turn fair-share on.
      slurm_dbd_config:
        type: dict
        description: Any slurmdbd.conf keys. Set StorageHost to use your own database server.
      slurm_database_password:
        type: str
        description: >-
          The password for your own database server. For the local MariaDB, one is generated on the controller.
      slurm_database_tls:
        type: bool
        default: true
        description: Connect to your own database server only over TLS, and verify its certificate.
      slurm_database_memory:
        type: str
        description: MariaDB's buffer pool. By default a quarter of the controller's memory, up to 4G.
      slurm_database_tuning:
        type: bool
        default: true
        description: Set the local MariaDB up as Slurm's accounting guide asks. If false, its settings stay yours.
      slurm_billing_weights:
        type: bool
        default: true
        description: Charge a job for its largest share of a node, in partitions with no TRESBillingWeights.
