---
summary: NVIDIA's library for communication between GPUs
cuda: needed
pinned:
  - {version: 2.14.3, from_cuda: "11.2", below_cuda: "12.0"}
  - {version: 2.32.3, from_cuda: "12.0", below_cuda: "13.0"}
  - {version: 2.29.3, from_cuda: "13.0", below_cuda: "14.0"}
specs: ["nccl {version}.*"]
shown: [nccl]
left_out: ["*"]
needs_new_libstdcxx: true
links: {lib64: lib}
key_files: [include/nccl.h, lib/libnccl.so]
env:
  NCCL_HOME: "{prefix}"
  NCCL_ROOT: "{prefix}"
  NCCL_ROOT_DIR: "{prefix}"
  NCCL_INCLUDE_DIR: "{prefix}/include"
  NCCL_LIB_DIR: "{lib}"
