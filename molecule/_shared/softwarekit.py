"""What the software scenarios share: the example jobs, and the ways to launch MPI."""

import re

from labkit import PROJECT

TWO_TASKS = "--nodes=2 --ntasks=2"
LAUNCHES = [f"srun {TWO_TASKS}", f"salloc --quiet {TWO_TASKS} mpirun"]
RIGHT_SUM = "size=2 sum=3 built_with_cuda=1"
# The lab has no driver, so a GPU program ends here once it has been built, linked and started.
NO_DRIVER = "CUDA error: CUDA driver version is insufficient"
_MPI4PY = """
from mpi4py import MPI
world = MPI.COMM_WORLD
total, hosts = world.allreduce(world.rank + 1), world.allgather(MPI.Get_processor_name())
if world.rank == 0:
    print(world.size, total, *sorted(hosts), MPI.Get_library_version().split(",")[0])
"""


def copy_examples(user):
    for path in (PROJECT / "examples").glob("*.*"):
        user.write(f"examples/{path.name}", path.read_text())


def run_example(user, name, before="true", arguments=""):
    """The job's exit status and output."""
    command = (
        f"{before} && cd examples && sbatch --quiet --wait --output={name}.out {name}.sbatch {arguments}"
    )
    return user.run(command, 240).rc, user.output(f"cat examples/{name}.out")


def allreduce(user, launch):
    """All that the program prints, so that a warning from MPI fails the test too."""
    return user.output(
        f"module load openmpi && mpicc -o allreduce examples/mpi_allreduce.c && {launch} ./allreduce 2>&1"
    )


def accelerators(user, launch):
    """What each task of Open MPI 5 has chosen for GPU memory. Without its CUDA plugin, that is "null"."""
    return re.findall(r"\] selected (\w+)", allreduce(user, f"OMPI_MCA_accelerator_base_verbose=30 {launch}"))


def mpi4py_allreduce(user, pip_options=""):
    user.write("reduce.py", _MPI4PY)
    user.output(
        f"module load python openmpi && python -m venv mpi && mpi/bin/pip install {pip_options} mpi4py", 600
    )
    return user.output(f"module load openmpi && srun {TWO_TASKS} mpi/bin/python reduce.py 2>&1")


def bytes_received(lab):
    ask = "cat /sys/class/net/eth0/statistics/rx_bytes"
    return sum(int(lab.root(name).output(ask)) for name in lab.members)


def libraries_of(user, program, modules):
    listing = user.output(
        f"module load {modules} && ldd $(command -v {program})" if modules else f"ldd $(command -v {program})"
    )
    return sorted(line.split(" (")[0].strip() for line in listing.splitlines())
