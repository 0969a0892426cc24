import pytest

from softwarekit import libraries_of

EVERYTHING = "cuda cudnn nccl mkl onednn magma openmpi python conda"
PROGRAM = r"""
#include <cstdio>
#include <cudnn.h>
#include <dnnl.hpp>
#include <magma_v2.h>
#include <nccl.h>
extern "C" void by_mkl(const float *a, const float *b, float *product, char *version);
int main() {
    int nccl;
    magma_int_t major, minor, patch;
    ncclGetVersion(&nccl);
    magma_version(&major, &minor, &patch);
    const dnnl::version_t *dnnl = dnnl::version();
    float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, m[4], d[4];
    char mkl[32];
    by_mkl(a, b, m, mkl);
    dnnl::sgemm('N', 'N', 2, 2, 2, 1, a, 2, b, 2, 0, d, 2);
    printf("cudnn %zu nccl %d magma %d.%d.%d ", cudnnGetVersion(), nccl, major, minor, patch);
    printf("onednn %d.%d.%d mkl %s\n", dnnl->major, dnnl->minor, dnnl->patch, mkl);
    printf("%g %g %g %g\n%g %g %g %g\n", m[0], m[1], m[2], m[3], d[0], d[1], d[2], d[3]);
}
"""
MKL_PART = r"""
#include <mkl.h>
#include <stdio.h>
void by_mkl(const float *a, const float *b, float *product, char *version) {
    MKLVersion own;
    mkl_get_version(&own);
    sprintf(version, "%d.%d", own.MajorVersion, own.UpdateVersion);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, b, 2, 0, product, 2);
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(all C CXX CUDA)
find_package(CUDAToolkit 12.9 REQUIRED)
find_package(MKL CONFIG REQUIRED)
find_package(dnnl CONFIG REQUIRED)
find_package(gflags REQUIRED)
add_executable(all_libraries ../all.cu ../mkl_part.c)
target_link_libraries(all_libraries CUDA::cublas MKL::MKL DNNL::dnnl cudnn nccl magma)
"""
PRINTED = "cudnn 91002 nccl 23203 magma 2.9.0 onednn 3.13.4 mkl 2025.3\n19 22 43 50\n19 22 43 50"


@pytest.mark.parametrize(
    "build",
    [
        "nvcc all.cu mkl_part.c -o all_libraries -lcudnn -lnccl -lmagma -ldnnl -lmkl_rt",
        "cmake -S all -B all/build >&2 && cmake --build all/build >&2 && cp all/build/all_libraries .",
    ],
    ids=["nvcc", "cmake"],
)
def test_a_program_with_every_library_prints_the_pinned_versions_and_a_right_product(user, build):
    user.write("all.cu", PROGRAM)
    user.write("mkl_part.c", MKL_PART)
    user.write("all/CMakeLists.txt", CMAKE)
    command = (
        f"rm -f all_libraries; module load cudnn nccl magma onednn mkl && {build} && srun ./all_libraries"
    )
    assert user.output(command, 300) == PRINTED


def test_the_variables_that_builds_read_lead_to_real_files(user):
    files = "$CUDNN_HOME/include/cudnn.h $CUDNN_INCLUDE_DIR/cudnn.h $CUDNN_LIB_DIR/libcudnn.so"
    files += " $MKLROOT/include/mkl.h $MKLROOT/lib/intel64/libmkl_rt.so $CUDA_HOME/lib64/libcublas.so"
    found = user.output(f"module load cudnn mkl && ls -L {files}").split()
    assert [path.startswith("/opt/software/") for path in found] == [True] * 6


def test_every_library_in_reach_finds_what_it_needs(user):
    libraries = "$(find -L $(echo $LD_LIBRARY_PATH | tr : ' ') -maxdepth 1 -name '*.so')"
    listing = user.output(f"module load {EVERYTHING}; ldd {libraries} 2>&1 || true", 300)
    assert "libcublas.so.12 => /opt/software/cuda/" in listing
    missing = {line.split()[0] for line in listing.splitlines() if "not found" in line}
    # The driver's own, InfiniBand's for GPUDirect Storage, and TBB for MKL's optional threading layer.
    assert missing <= {"libcuda.so.1", "libmlx5.so.1", "librdmacm.so.1", "libibverbs.so.1", "libtbb.so.12"}


@pytest.mark.parametrize("program", ["ssh", "srun", "git", "/usr/lib/git-core/git-remote-https"])
def test_modules_shadow_no_library_of_the_system(user, program):
    assert libraries_of(user, program, EVERYTHING) == libraries_of(user, program, None)


def test_the_usual_build_packages_link_on_a_node(user):
    headers = ["gflags/gflags.h", "glog/logging.h", "lmdb.h", "leveldb/db.h", "snappy.h"]
    body = 'int main() { LOG(INFO) << "log"; printf("%zu", snappy::MaxCompressedLength(0)); }'
    user.write("usual.cc", "".join(f"#include <{header}>\n" for header in headers) + body)
    build = "srun ccache g++ usual.cc -o usual -lgflags -lglog -llmdb -lleveldb -lsnappy"
    assert user.output(f"module load {EVERYTHING} && {build} && srun ./usual") == "32"
