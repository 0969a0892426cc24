import re
import shlex
import socket
import subprocess
from contextlib import contextmanager

import pytest

import browserkit
from labkit import eventually

CELL = "import subprocess, sys; print('ran', 'in', sys.prefix, subprocess.getoutput('nvidia-smi -L'))"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def tunnel(lab, printed, port):
    """Runs the line that cluster-notebook has printed, and gives the address."""
    trust = ["-i", lab.folder / "id_ed25519", "-o", f"UserKnownHostsFile={lab.folder}/known_hosts"]
    with subprocess.Popen(["ssh", *trust, *shlex.split(re.search(r"ssh (-N .*)", printed)[1])]) as ssh:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)), 0)
            yield re.search(r"http://\S+", printed)[0]
        finally:
            ssh.terminate()


def run_a_cell(address):
    with browserkit.page() as page:
        page.goto(address.partition("?")[0])
        page.locator("#password_input").wait_for()
        page.goto(f"{address}&reset")
        page.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-Notebook .jp-Cell .cm-content").first.fill(CELL)
        page.keyboard.press("Shift+Enter")
        return page.locator(".jp-OutputArea-output", has_text="ran in").inner_text()


def test_a_notebook_waits_opens_through_its_tunnel_and_sees_its_gpu(lab, user, port):
    user.submit("--gres=gpu:2", "sleep 15")
    printed = lab.log_in("demo").check_output(f"bash -lc 'cluster-notebook --gpus 1 --time 20 --port {port}'")
    assert "in the queue (Resources)" in printed
    with tunnel(lab, printed, port) as address:
        assert run_a_cell(address).count("GPU-") == 1
    token = address.partition("token=")[2]
    assert token in user.output("cluster-notebook")
    assert "You have a notebook" in user.run("cluster-notebook --gpus 2").stderr
    for host in lab.members:
        root = lab.root(host)
        assert token not in root.output("ps -eww -o args; scontrol show jobs")
        look = f"grep -rlsFf - /home /tmp /var/lib/slurm /var/log /proc/[0-9]*/environ <<<{token}"
        assert root.run(f"runuser -u demo -- {look}").stdout
        assert root.run(f"runuser -u admin -- {look}").stdout == ""
    assert "Ended job" in user.output("cluster-notebook --stop")
    user.wait_for("squeue --me --noheader", "")


def test_the_cells_run_in_the_users_own_environment(lab, user, port):
    user.output("module load python && python -m venv 'my env'")
    assert "pip install ipykernel" in user.run("cluster-notebook --env 'my env'").stderr
    user.output("'my env/bin/python' -m pip install --quiet ipykernel", 400)
    printed = lab.log_in("demo").check_output(f"cluster-notebook --env 'my env' --port {port}")
    with tunnel(lab, printed, port) as address:
        assert "ran in /home/demo/my env" in run_a_cell(address)


def test_a_request_that_cannot_be_met_is_refused_at_once(user):
    assert "Requested node configuration is not available" in user.run("cluster-notebook --gpus 9").stderr
    assert user.output("squeue --me --noheader") == ""


def test_a_bare_salloc_puts_the_user_on_the_node(user):
    typed = "sleep 5; echo 'echo on-$(hostname); srun nvidia-smi -L; exit'"
    said = user.output(f"({typed}) | script -qec 'salloc --gpus=1' /dev/null")
    assert "on-node1" in said
    assert said.count("GPU-") == 1


def test_the_guides_ssh_config_for_vs_code_lands_in_the_newest_job(lab, user, tmp_path):
    lab.log_in("demo")
    jobs = [user.submit("--gpus=1 --time=5") for _ in range(2)]
    entry = re.search(r"(?s)Host job.*?(?=```)", user.output("cluster-guide"))[0]
    for name, value in {"USERNAME": "demo", "NODE": "node1", "node0": lab.members["node0"]}.items():
        entry = entry.replace(name, value)
    trust = f"IdentityFile {lab.folder}/id_ed25519\nUserKnownHostsFile {lab.folder}/known_hosts\n"
    (tmp_path / "config").write_text(f"{entry}    HostKeyAlias {lab.members['node1']}\nHost *\n{trust}")
    said = subprocess.check_output(
        ["ssh", "-F", tmp_path / "config", "job", "cat /proc/self/cgroup"], text=True
    )
    assert f"job_{jobs[-1]}/" in said
