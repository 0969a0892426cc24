---
argument_specs:
  main:
    short_description: Sets up your CA certificates and pip's index on the hosts.
    author: Slurmwright
    options:
      slurm_accept_licenses:
        type: list
        choices: [nvidia, intel]
        description: >-
          The vendors whose licences the site accepts. NVIDIA's cover the driver, CUDA and cuDNN, and Intel's MKL.
      slurm_ca_bundle:
        type: path
        description: A PEM file on the control machine, trusted for downloads beside the system's certificates.
      slurm_proxy:
        type: str
        description: A web proxy for the software and NVIDIA's repository. Users get it as the module httpproxy.
      slurm_no_proxy:
        type: list
        description: Hosts and domains to reach without the proxy.
      slurm_pip_index:
        type: str
        description: The index that pip uses on every host.
      slurm_pip_wheels:
        type: path
        description: A folder of wheels on the hosts, for pip install --no-index.
