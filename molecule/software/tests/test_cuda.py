import pytest

from softwarekit import NO_DRIVER, run_example

pytestmark = pytest.mark.usefixtures("examples")

VERSIONS = r"""
#include <cmath>
#include <iostream>
#include <nccl.h>
__global__ void kernel(float *x) { *x = sinpif(*x); }
int main() {
    int nccl;
    ncclGetVersion(&nccl);
    std::cout << CUDART_VERSION << " " << nccl << std::endl;
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(versions CXX CUDA)
find_package(CUDAToolkit 12.9 REQUIRED)
find_package(MPI REQUIRED)
find_library(NCCL nccl REQUIRED)
add_executable(versions ../versions.cu)
target_link_libraries(versions CUDA::cudart MPI::MPI_CXX ${NCCL})
"""


def test_plain_nvcc_links_nccl_and_the_program_runs_on_a_node(user):
    user.write("versions.cu", VERSIONS)
    assert user.output("module load nccl && nvcc versions.cu -lnccl && srun ./a.out") == "12090 23203"


def test_cmake_finds_the_toolkit_nccl_and_mpi(user):
    user.write("versions.cu", VERSIONS)
    user.write("project/CMakeLists.txt", CMAKE)
    build = "cmake -S project -B project/build >&2 && cmake --build project/build >&2"
    assert (
        user.output(f"module load cuda nccl openmpi && {build} && srun project/build/versions")
        == "12090 23203"
    )


def test_the_variables_that_builds_read_lead_to_real_files(user):
    files = [
        "$CUDA_HOME/bin/nvcc",
        "$CUDA_HOME/include/cuda_runtime.h",
        "$CUDA_HOME/lib64/libcudart.so",
        "$CUDA_HOME/lib64/stubs/libcuda.so",
        "$NCCL_HOME/include/nccl.h",
        "$NCCL_ROOT_DIR/lib/libnccl.so",
        "$MPI_ROOT/include/mpi.h",
    ]
    found = user.output(f"module load nccl openmpi && ls -L {' '.join(files)}").split()
    assert [path.startswith("/opt/software/") for path in found] == [True] * len(files)


@pytest.mark.parametrize("name", ["gpu_check", "nccl_allreduce"])
def test_the_gpu_examples_build_and_get_as_far_as_the_driver(user, name):
    status, printed = run_example(user, name)
    assert NO_DRIVER in printed
    assert status != 0
