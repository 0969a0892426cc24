---
argument_specs:
  main:
    short_description: Runs slurmdbd on the controller, with MariaDB beside it or the site's own server.
    options:
      slurm_accounting:
        type: bool
        default: false
        description: Record every job in a database, track GPUs, and turn fair-share on.
      slurm_dbd_config:
        type: dict
        description: Keys of slurmdbd.conf. StorageHost names a server of the site's own.
      slurm_database_password:
        type: str
        description: Needed for the site's own server. Otherwise one is made on the controller.
      slurm_database_tls:
        type: bool
        default: true
        description: Reach the site's own server only over TLS, and verify its certificate.
      slurm_database_memory:
        type: str
        description: MariaDB's buffer pool. By default a quarter of the controller's memory, up to 4G.
