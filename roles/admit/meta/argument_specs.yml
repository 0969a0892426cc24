---
argument_specs:
  main:
    short_description: Checks the nodes that Slurmwright drained, and resumes those that pass.
    description: >-
      A node must register with slurmctld, pass its health check and run a test job. A node that you drained is
      never resumed.
    author: Slurmwright
    options: {}
