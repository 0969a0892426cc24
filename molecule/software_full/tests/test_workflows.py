"""What the user guides of research clusters tell people to type."""

import re
import shlex

import pytest

from containerkit import ROOT_FILE_SYSTEM
from labkit import OPEN_GPUS, eventually

GUIDE = "/usr/local/share/cluster-guide"
NATIONAL = """#!/bin/bash -e
#SBATCH --account=def-someuser
#SBATCH --gres=gpu:v100:2
#SBATCH --exclusive
#SBATCH --time=1-00:00
tar -xf ~/data.tar -C $SLURM_TMPDIR
parallel -k -j2 'CUDA_VISIBLE_DEVICES=$(({%} - 1)) sh -c "sleep 1; echo {/} \\$CUDA_VISIBLE_DEVICES"' \\
    ::: $SLURM_TMPDIR/data/*
module load apptainer
singularity exec --bind $SLURM_TMPDIR image.sif sh -c 'cat /etc/marker $SLURM_TMPDIR/data/a; id -u' 2>errors
echo $SLURM_JOB_ID
"""


def test_reserved_nodes(lab, user):
    assert user.output("sinfo --noheader --partition=K40x4_Paddle --format=%l") == "8-04:00:00"

    def type_in(text):
        user.output(f"screen -S work -X stuff {shlex.quote(text + chr(10))}")

    def wait_for_prompts(*hosts):
        def shown():
            screen = user.run("screen -S work -X hardcopy -h seen && sleep 0.2 && cat seen").stdout
            # The whole screen is what explains a failure.
            return hosts if tuple(re.findall(r"(?m)^demo@(\w+):", screen)) == hosts else screen.strip()

        eventually(shown, hosts)

    user.output("screen -dmS work bash")
    wait_for_prompts("node0")
    type_in("salloc --account=paddle --partition=K40x4_Paddle --reservation=Paddle-Paddle -N 1")
    wait_for_prompts("node0", "node3")
    assert user.output("squeue --me --noheader --format='%T %N'") == "RUNNING node3"
    assert user.output("ssh node3 hostname") == "node3"
    type_in("exit")
    user.wait_for("squeue --me --noheader", "")
    wait_for_prompts("node0", "node3", "node0")
    type_in("exit")
    assert "Access denied" in lab.session("guest").run("salloc --reservation=Paddle-Paddle true").stderr


@pytest.mark.parametrize("gres", ["gpu:1", "gpu:v100:1"])
def test_teaching_cluster(lab, tmp_path, gres):
    student = lab.log_in("guest")
    student.check_output("bash -lc 'module load conda; [ -d env ] || conda create --yes --prefix ./env'")
    script = (
        f"#!/bin/bash -e\nmodule load conda\nconda activate ./env\necho $CONDA_PREFIX\n{OPEN_GPUS}\nsleep 600"
    )
    (tmp_path / "train.sh").write_text(script)
    lab.copy_in("guest", tmp_path / "train.sh")
    job = student.check_output(f"sbatch --parsable --gres={gres} --partition=vgpu20 train.sh")
    printed = ["/dev/nvidia0", "/dev/nvidia1", "/home/guest/env", "ENXIO", "EPERM"]
    eventually(lambda: sorted(student.run(f"cat slurm-{job}.out").stdout.split()), printed)
    assert student.check_output("squeue -u guest --noheader --format=%i") == job
    student.check_output(f"scancel {job}")
    eventually(lambda: student.check_output("squeue -u guest --noheader"), "")


def test_heavy_work_on_the_login_host_hits_only_its_owner(lab):
    student, admin = lab.log_in("guest"), lab.host("node0")
    student.check_output("screen -dmS open sleep 120")
    lab.site("--tags=login", slurm_login_limits={"cpus": 0.2, "memory": "256M", "processes": 64})
    hog = "python3 -c 'bytearray(400 * 2**20)'"
    assert student.run(f"{hog}; echo $?").stdout.strip() == "137"
    assert admin.run(hog).rc == 0
    spin = "import time\nend = time.time() + 4\nwhile time.time() < end: pass\nprint(time.process_time())"
    assert float(student.check_output("python3 -c %s", spin)) < 1.2
    crowd = (
        "import threading, time\nfor _ in range(99): threading.Thread(target=time.sleep, args=[2]).start()"
    )
    assert "can't start new thread" in student.run("python3 -c %s", crowd).stderr
    lab.site("--tags=login")
    assert student.run(hog).rc == 0


def test_national_centre(user):
    user.output("mkdir -p data && echo A >data/a && echo B >data/b && tar -cf data.tar data")
    user.output(f"{ROOT_FILE_SYSTEM} module load apptainer && apptainer build --force image.sif rootfs")
    *lines, number = user.batch(NATIONAL).splitlines()
    assert lines == ["a 0", "b 1", "inside", "A", "1500"]
    user.wait_for(
        f"sacct -nPX --jobs={number} --format=Account,Timelimit,State", "def-someuser|1-00:00:00|COMPLETED"
    )
    assert "apptainer/1.4" in user.output("module spider apptainer 2>&1")
    job = user.submit("--account=def-someuser --gres=gpu:v100:1 --job-name=train")
    assert re.match(rf"{job} +demo +def-someuser +train +R .*gpu:v100:1 .* node[12]", user.output("sq -h"))


def test_the_guides_scripts_run_as_printed(lab):
    reader = lab.session("guest")
    scripts = dict(re.findall(r"(?s)### (\S+)\n\n```bash\n(.*?)```", reader.output("cluster-guide")))
    expected = {
        "hello.sh": "runs on node",
        "array.sh": "works on part",
        "gpu.sh": "GPU 0: Tesla V100",
        "tmpdir.sh": "Saved results-",
        "parallel.sh": "input d on GPU 0",
        "python.sh": "Python 3.12",
    }
    assert scripts.keys() == expected.keys()
    for name, script in scripts.items():
        assert reader.output(f"cat {GUIDE}/examples/{name}") == script.strip()
        assert expected[name] in reader.batch(script)


def test_the_guides_commands_run_as_printed(lab):
    reader = lab.session("guest")
    commands = re.findall(
        r"`((?:sq|sinfo|sacct|sshare|sacctmgr|srun --p|scontrol|module av)[^`]*)`",
        reader.output("cluster-guide"),
    )
    assert len(commands) > 7
    for command in commands:
        reader.output(f"script --quiet --return --command {shlex.quote(command)} /dev/null <<<exit")


def test_the_guide_and_the_greeting_describe_this_cluster(lab):
    guide = lab.session("guest").output("cluster-guide")
    assert "| K40x4_Paddle | node[1-3] | 6 v100 | 8-04:00:00 |" in guide
    assert "| teaching | GrpTRES=gres/gpu=1 |" in guide
    assert "cuda/12.9" in guide
    lab.log_in("guest")
    assert "Cluster cluster: 3 nodes, GPUs: 6 v100." in lab.greeting("guest")
