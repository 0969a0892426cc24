---
summary: Intel's Math Kernel Library
license: intel
pinned: [{version: "2025.3"}]
specs: ["mkl-devel {version}.*"]
shown: [mkl, mkl-devel, mkl-include]
left_out: ["*"]
# MKL's default threading layer.
borrowed: {llvm-openmp: [lib/libiomp5.so, lib/libomp.so]}
# Older builds look in lib/intel64.
links: {lib/intel64: .}
key_files: [include/mkl.h, lib/libmkl_rt.so]
env:
  MKLROOT: "{prefix}"
  MKL_ROOT: "{prefix}"
