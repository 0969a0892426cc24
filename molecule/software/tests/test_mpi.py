import pytest

from softwarekit import LAUNCHES, RIGHT_SUM, TWO_TASKS, accelerators, allreduce, mpi4py_allreduce, run_example

pytestmark = pytest.mark.usefixtures("examples")


@pytest.mark.parametrize("launch", LAUNCHES)
def test_an_allreduce_spans_two_nodes(user, launch):
    assert allreduce(user, launch) == RIGHT_SUM


@pytest.mark.parametrize("launch", LAUNCHES)
def test_each_task_loads_the_cuda_plugin(user, launch):
    assert accelerators(user, launch) == ["cuda", "cuda"]


def test_mpi4py_uses_the_module(user):
    assert mpi4py_allreduce(user) == "2 3 node1 node2 Open MPI v5.0.11"


def test_the_example_job_passes(user):
    assert run_example(user, "mpi_allreduce") == (0, RIGHT_SUM)


def test_cuda_support_is_built_in_and_switched_on(user):
    info = user.output("module load openmpi && ompi_info --parsable --all | grep cuda_support:value")
    assert "mpi_built_with_cuda_support:value:true" in info
    assert ":opal_cuda_support:value:true" in info


def test_fortran_programs_build_with_debians_compiler(user):
    lines = [
        "use mpi_f08",
        "integer :: tasks",
        "call MPI_Init()",
        "call MPI_Comm_size(MPI_COMM_WORLD, tasks)",
    ]
    user.write("size.f90", "\n".join([*lines, "print '(I0)', tasks", "call MPI_Finalize()", "end\n"]))
    assert user.output(f"module load openmpi && mpifort size.f90 && srun {TWO_TASKS} ./a.out") == "2\n2"
