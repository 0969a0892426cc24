import pytest

from softwarekit import libraries_of

EVERYTHING = "cuda nccl openmpi python ripgrep"
NVCC = "/opt/software/cuda/12.9/bin/nvcc"


@pytest.mark.parametrize(("shell", "options"), [("bash -eu", ""), ("bash", "--export=NONE"), ("bash -l", "")])
def test_module_works_in_a_batch_script(user, shell, options):
    script = f"#!/bin/{shell}\nmodule load nccl\ncommand -v nvcc\nrg --count-matches root /etc/group\n"
    assert user.batch(script, options) == f"{NVCC}\n1"


def test_module_works_in_a_job_that_was_submitted_with_no_login_shell(lab, user):
    user.output("mkdir -p .ssh")
    user.write(".ssh/authorized_keys", (lab.folder / "id_ed25519.pub").read_text())
    user.write("job.sh", "#!/bin/bash -eu\nmodule load cuda\ncommand -v nvcc\n")
    lab.host("node0", "demo").check_output("sbatch --wait --output=remote.out job.sh")
    assert user.output("cat remote.out") == NVCC


def test_a_shell_without_module_is_told_what_works(user):
    refused = user.run("srun sh -c 'module load cuda'")
    assert "Start the script with #!/bin/bash" in refused.stderr
    advice = refused.stderr.partition("first: ")[2].splitlines()[0]
    assert user.output(f"srun sh -c '{advice}; module load cuda; command -v nvcc'") == NVCC


def test_default_modules_are_for_users_and_not_for_root(lab, user):
    assert user.output("rg --version").startswith("ripgrep ")
    assert lab.root("node0").run("command -v rg").rc != 0


@pytest.mark.parametrize("program", ["ssh", "srun", "/usr/bin/python3", "/usr/lib/openssh/ssh-keysign"])
def test_modules_shadow_no_library_of_the_system(user, program):
    assert libraries_of(user, program, EVERYTHING) == libraries_of(user, program, None)


def test_modules_shadow_no_program_but_their_own(user):
    ask = "command -v openssl tput xz gcc ld"
    assert user.output(f"module load {EVERYTHING}; {ask}") == user.output(ask)


def test_unloading_leaves_the_environment_as_it_was(user):
    show = "env | grep -E '^(PATH|CPATH|.*LIBRARY_PATH|CUDA.*|OMPI.*|CMAKE.*)=' | sort"
    before = user.output(show)
    assert (
        user.output(f"module load nccl openmpi python; module unload nccl openmpi python; {show}") == before
    )


@pytest.mark.parametrize("make", ["virtualenv --quiet --no-download", "python -m venv"])
def test_python_environments_work_on_the_nodes_without_the_module(user, make):
    user.output(f"rm -rf env; module load python && {make} env")
    show = "import pip, ssl, sys; print(*sys.version_info[:2], sys.prefix)"
    assert user.output(f"srun env/bin/python -c '{show}'") == "3 12 /home/demo/env"
