import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import guests
from labkit import OPEN_GPUS, PROJECT

IN_LAB = "cd project && .venv/bin/slurmwright lab exec node0 --user demo --"


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    folder, base, port = tmp_path_factory.mktemp("guest"), guests.get_image(), guests.free_port()
    shutil.copy(base / "id_ed25519", folder)

    def run(command, sent=b""):
        done = subprocess.run([*guests.ssh(folder, port, "admin"), command], input=sent, capture_output=True)
        assert done.returncode == 0, (done.stdout[-6000:] + done.stderr[-3000:]).decode(errors="replace")
        return done.stdout.decode().strip()

    try:
        guests.start(folder, "laptop", base, port, memory="4G")
        guests.wait_for_boot(folder, port)
        yield run
    finally:
        guests.down(folder)


@pytest.fixture(scope="module")
def demo(admin):
    pack = "git ls-files -z -co --exclude-standard --exclude=.venv | tar --null --files-from=- --create"
    admin("mkdir project && tar -xC project", subprocess.check_output(pack, shell=True, cwd=PROJECT))
    admin("sudo apt-get update && sudo apt-get install -y --no-install-recommends make python3-venv")
    # Behind a proxy that opens TLS, the guest needs the certificates that this machine needs.
    if bundle := os.environ.get("SSL_CERT_FILE"):
        admin("sudo tee -a /etc/ssl/certs/ca-certificates.crt", Path(bundle).read_bytes())
    return admin("cd project && bash -o pipefail -c 'make demo 2>&1 | tee ../demo.log'")


def test_make_demo_ends_with_a_gpu_job_on_both_nodes(demo):
    assert sorted(line.split(" (")[0] for line in demo.splitlines()[-4:] if "V100" in line) == [
        f"{task}: GPU 0: Tesla V100-SXM2-16GB" for task in (0, 1)
    ]


@pytest.mark.usefixtures("demo")
def test_the_labs_jobs_are_confined_by_cgroup_v2(admin):
    assert admin(f"{IN_LAB} srun -w node1 cat /proc/self/cgroup").startswith(
        "0::/system.slice/node1_slurmstepd.scope/job_"
    )
    opened = admin(f"{IN_LAB} sh -c {shlex.quote(f'srun --gres=gpu:1 {OPEN_GPUS}')}")
    assert opened.splitlines() == ["/dev/nvidia0 EPERM", "/dev/nvidia1 ENXIO"]
