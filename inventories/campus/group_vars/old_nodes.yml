---
# What is given wins over what is detected.
slurm_node: {RealMemory: 60G, Weight: 10, Features: [avx2]}
slurm_gpus:
  - {Type: gtx1070, File: "/dev/nvidia[0-1]"}
