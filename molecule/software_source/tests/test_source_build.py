import re

import pytest

from softwarekit import LAUNCHES, RIGHT_SUM, TWO_TASKS, accelerators, allreduce, mpi4py_allreduce

pytestmark = pytest.mark.usefixtures("examples")
FETCH = """cd /srv
grep -h '^deb ' /etc/apt/sources.list | sed 's/^deb/deb-src/' >/etc/apt/sources.list.d/source.list
apt-get update >&2 && apt-get source --download-only openmpi >&2
grep -m1 -E '^ [0-9a-f]{64} .*orig.tar' openmpi_*.dsc"""


@pytest.fixture(scope="module")
def tarball(lab):
    checksum, _, name = lab.root("node0").output(FETCH).split()
    return {
        "name": "openmpi/" + re.search(r"_([0-9.]+)\.orig", name)[1],
        "source": f"/srv/{name}",
        "sha256": checksum,
        "configure": ["--disable-oshmem", "--disable-mpi-fortran"],
    }


def stack(openmpi):
    return [openmpi, {"name": "cuda", "minimal": True}, "python"]


@pytest.fixture(scope="module")
def built(lab, tarball):
    lab.site(slurm_software=stack(tarball))
    return tarball["name"].removeprefix("openmpi/")


@pytest.mark.parametrize("launch", LAUNCHES)
def test_an_allreduce_spans_two_nodes(user, built, launch):
    assert allreduce(user, launch) == RIGHT_SUM


@pytest.mark.parametrize("launch", LAUNCHES)
def test_each_task_loads_the_cuda_plugin(user, built, launch):
    if built.startswith("4."):
        pytest.skip("Open MPI 4 has no plugin for it")
    assert accelerators(user, launch) == ["cuda", "cuda"]


def test_pmi2_works_with_open_mpi_4(user, built):
    if not built.startswith("4."):
        pytest.skip("Open MPI 5 has no PMI-2")
    assert allreduce(user, f"srun --mpi=pmi2 {TWO_TASKS}") == RIGHT_SUM


def test_mpi4py_uses_it(user, built):
    assert mpi4py_allreduce(user) == f"2 3 node1 node2 Open MPI v{built}"


def test_it_has_cuda_the_sites_flags_and_slurms_pmix(user, built):
    info = user.output(
        "module load openmpi && srun ompi_info --parsable --all | grep -E 'cuda_support:value|^bindings'"
    )
    assert "mpi_built_with_cuda_support:value:true" in info
    assert "bindings:mpif.h:no" in info
    linked = user.output("module load openmpi && ldd $(find -L $MPI_ROOT/lib -name '*.so') | grep libpmix.so")
    assert {line.split()[2].partition("x86_64")[0] for line in linked.splitlines()} <= {"/usr/lib/", "/lib/"}


def test_a_node_added_later_gets_the_same_build_and_packages(lab, tarball, built):
    lab.up("--compute", "3")
    lab.site(slurm_software=stack(tarball))
    ask = "cd /srv/software; sha256sum openmpi/*/lib/libmpi.so; ls .store/{cuda,python}-*/env/conda-meta"
    assert len({lab.root(name).output(ask) for name in lab.members}) == 1
    assert allreduce(lab.session("demo"), f"srun {TWO_TASKS} --nodelist=node1,node3") == RIGHT_SUM


def test_a_second_run_changes_nothing(lab, tarball, built):
    assert lab.site(slurm_software=stack(tarball), slurm_skip_unchanged=False).changed_hosts == set()


def test_a_wrong_checksum_fails_and_harms_nothing(lab, user, tarball, built):
    run = lab.try_site(slurm_software=stack(tarball | {"sha256": "a" * 64}))
    assert not run.ok
    assert f"the checksum of {tarball['source']} is {tarball['sha256']}, not aaaa" in run.text
    assert allreduce(user, f"srun {TWO_TASKS}") == RIGHT_SUM


def test_a_change_is_refused_while_the_controller_is_outside_the_limit(lab, tarball, built):
    run = lab.try_site("--limit=node1", slurm_software=[*stack(tarball), "jq"])
    assert "Add node0 to --limit" in run.text
    assert [lab.root(name).run("test -e /srv/software/jq").rc for name in ("node0", "node1")] == [1, 1]
