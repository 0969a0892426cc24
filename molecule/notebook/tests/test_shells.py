import pytest

PYTHON = "/opt/software/python/3.12/bin/python"
LOAD = "module load python\nwhich python\nrg --count-matches root /etc/group\n"
BATCH = "sbatch --quiet --wait --output=job.out job.sh; cat job.out"
WRAP = "sbatch --quiet --wait --output=job.out --wrap 'module load python; which python'; cat job.out"


@pytest.mark.parametrize("options", ["", "--export=NONE"])
@pytest.mark.parametrize("shell", ["zsh", "tcsh", "fish", "sh", "sh -eu"])
def test_module_works_in_a_batch_script(user, shell, options):
    assert user.batch(f"#!/bin/{shell}\n{LOAD}", options) == f"{PYTHON}\n1"


@pytest.mark.parametrize("shell", ["zsh", "tcsh", "fish"])
def test_module_works_with_that_login_shell_and_in_its_jobs(lab, user, shell):
    user.write("job.sh", f"#!/bin/bash\n{LOAD}")
    with lab.planted("node0", f"usermod -s /usr/bin/{shell} demo", "usermod -s /bin/bash demo"):
        run = lab.root("node0").run(f"su - demo <<'END'\n{LOAD}{BATCH}\n{WRAP}\nEND")
    assert [line for line in run.stdout.splitlines() if line in (PYTHON, "1")] == [PYTHON, "1"] * 2 + [
        PYTHON
    ], run
    assert "rror" not in run.stderr + run.stdout


def test_module_works_under_wrap_and_errors_keep_their_line_numbers(user):
    user.run("sbatch --wait --output=wrap.out --wrap 'module load python; which python; nothing-such'")
    lines = user.output("cat wrap.out").splitlines()
    assert lines[0] == PYTHON
    assert ": 4: nothing-such: not found" in lines[1]


def test_a_script_that_loads_no_module_is_left_as_it_is(user):
    script = "#!/bin/sh\n# no module here\ncat $0"
    assert user.batch(script) == script
