---
summary: NVIDIA's library for deep neural networks
license: nvidia
cuda: needed
needs_cublas: true
pinned:
  - {version: 8.4.1, from_cuda: "11.0", below_cuda: "12.0"}
  # The last release for Pascal and Volta.
  - {version: 9.10.2, from_cuda: "12.0", below_cuda: "13.0"}
  - {version: 9.20.0, from_cuda: "13.0", below_cuda: "14.0"}
specs: ["cudnn {version}.*"]
shown: [cudnn, libcudnn*]
# cuBLAS and NVRTC come from the module cuda.
left_out: ["*"]
links: {lib64: lib}
key_files: [include/cudnn.h, lib/libcudnn.so]
env:
  CUDNN_HOME: "{prefix}"
  CUDNN_ROOT: "{prefix}"
  CUDNN_INCLUDE_DIR: "{prefix}/include"
  CUDNN_LIB_DIR: "{lib}"
