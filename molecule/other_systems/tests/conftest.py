from pathlib import Path

import pytest

from labkit import IS_EL, WatchedJobs

# The host runs 611.5.1, and 611.45.1 is on offer too. As in EPEL, DKMS needs headers that match a kernel.
KERNELS = """set -e
for release in 611.5.1 611.45.1; do
    [ $release != 611.5.1 ] || install -D /dev/null tree/usr/lib/modules/$(uname -r)/vmlinuz
    version=5.14.0-$release.el9_7
    make-rpm /home/kernels kernel-core $version 'Provides: installonlypkg(kernel)'
    make-rpm /home/kernels kernel-devel-matched $version "Requires: kernel-core = $version"
done
make-rpm /home/kernels dkms 3.2.2-1.el9 'Requires: (kernel-devel-matched if kernel-core)'
createrepo_c /home/kernels"""
RUN_OLD_KERNEL = """
printf '[kernels]\\nbaseurl=file:///home/kernels\\ngpgcheck=0\\n' >/etc/yum.repos.d/kernels.repo
rpm --install /home/kernels/kernel-core-5.14.0-611.5.1*"""
# Ubuntu's own archive is ahead of NVIDIA's.
UBUNTUS_ARCHIVE = """mkdir -p /lib/modules/$(uname -r)/build
echo 'deb [trusted=yes] file:/home/ubuntu ./' >/etc/apt/sources.list.d/ubuntu.list"""


@pytest.fixture(scope="session")
def mirror(lab):
    """The variables for a mock of NVIDIA's repository."""
    server = lab.root("node0")
    folder = f"/srv/repos/{'rhel9' if IS_EL else 'ubuntu2404'}/x86_64"
    server.write("make-driver", (Path(__file__).parents[1] / "make-driver").read_text())
    if IS_EL:
        server.output(KERNELS)
    else:
        server.output(
            "apt-get update && apt-get install -y --no-install-recommends apt-utils gpg gpg-agent", 300
        )
        server.output("bash make-driver /home/ubuntu 0ubuntu0.24.04.1 580.142")
    server.output(f"bash make-driver {folder} {'1.el9' if IS_EL else '0ubuntu1'} 550.163.01 580.95.05")
    server.output("systemd-run python3 -m http.server --directory /srv 8000")
    for name in ("node1", "node2"):
        lab.root(name).output(RUN_OLD_KERNEL if IS_EL else UBUNTUS_ARCHIVE)
    return {
        "slurm_manage_nvidia_driver": True,
        "slurm_nvidia_mirror": f"http://{lab.members['node0']}:8000/repos",
        "slurm_nvidia_key_sha256": server.output(f"sha256sum {folder}/3bf863cc.pub").split()[0],
    }


@pytest.fixture(scope="module")
def watched_jobs(lab):
    """Each node has one GPU."""
    jobs = WatchedJobs(lab.session("demo"), *["--nodelist=node1 --gres=gpu:1"] * 2)
    yield jobs
    jobs.finish()
