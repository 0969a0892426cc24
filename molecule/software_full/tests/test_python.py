import json

import pytest

from softwarekit import mpi4py_allreduce, run_example


@pytest.fixture(scope="module")
def environment(lab):
    lab.session("demo").output(
        "module load conda && conda create --yes --prefix ./torch python=3.12 pytorch-cpu", 900
    )
    return "/home/demo/torch"


def test_conda_activate_works_in_a_batch_script(user, environment):
    script = (
        "#!/bin/bash -e\nmodule load conda\nconda activate ./torch\ncommand -v python\nconda deactivate\n"
    )
    assert user.batch(script + "! command -v python\n") == f"{environment}/bin/python"


def test_conda_activate_works_with_the_module_of_the_login_shell(user, environment):
    user.write(
        "job.sh", "#!/bin/bash -e\nconda activate ./torch\necho $CONDA_PREFIX\n! conda activate ./none\n"
    )
    user.output("module load conda && sbatch --wait --output=job.out --error=/dev/null job.sh")
    assert user.output("cat job.out") == environment


def test_the_pytorch_example_trains_on_two_nodes(user, examples, environment):
    status, printed = run_example(
        user, "torch_distributed", "module load conda && conda activate ./torch", "--cpu"
    )
    assert "backend=gloo size=2 in_step=True" in printed
    assert status == 0


def test_pip_compiles_mpi4py_against_the_module(user):
    assert mpi4py_allreduce(user, "--no-binary mpi4py") == "2 3 node1 node2 Open MPI v5.0.11"


def test_pip_installs_from_the_sites_wheels_with_no_index(lab, user):
    lab.root("node0").output("python3 -m pip download --dest /opt/software/wheels six==1.16.0")
    lab.site("--tags=software", slurm_pip_wheels="/opt/software/wheels")
    script = """#!/bin/bash -e
module load python
virtualenv --quiet --no-download offline
offline/bin/pip install --quiet --no-index six
offline/bin/python -c 'import six; print(six.__version__)'
"""
    assert user.batch(script) == "1.16.0"


def test_users_get_the_sites_mirror_and_proxy(lab, user):
    record = {"name": "only-here", "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    root = lab.root("node0")
    root.write(
        "/opt/software/mirror/noarch/repodata.json",
        json.dumps({"packages": {"only-here-1.0-0.tar.bz2": record}}),
    )
    lab.site("--tags=software", slurm_conda_mirror="/opt/software/mirror", slurm_proxy="http://node0:3128")
    assert user.output("module load conda && conda search -c conda-forge only-here | tail -n1").split()[
        :2
    ] == ["only-here", "1.0"]
    assert user.output("module load httpproxy && srun printenv https_proxy") == "http://node0:3128"
