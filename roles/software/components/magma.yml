---
summary: Dense linear algebra on GPUs
cuda: needed
needs_cublas: true
# conda-forge has no headers for CUDA 13.
pinned:
  - {version: 2.7.2, from_cuda: "11.2", below_cuda: "12.6"}
  - {version: 2.9.0, from_cuda: "12.6", below_cuda: "13.0"}
specs: ["magma {version}.*"]
shown: [magma, libmagma*]
# BLAS and LAPACK are Debian's, so that the module shadows neither.
left_out: ["*"]
needs_new_libstdcxx: true
key_files: [include/magma_v2.h, lib/libmagma.so]
debian_packages: [libopenblas0-pthread, libgomp1]
env:
  MAGMA_HOME: "{prefix}"
  MAGMA_ROOT: "{prefix}"
