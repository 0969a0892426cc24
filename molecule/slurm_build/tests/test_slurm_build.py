import hashlib
import os
import re
import subprocess

import pytest

from labkit import WatchedJobs
from upgradekit import versions

pytestmark = pytest.mark.skipif(
    os.environ["LAB_OS"] != "debian13", reason="only Debian 13's tarball holds SchedMD's recipe"
)
# Prints the tarball's path. The second one fails at its first step.
GET_TARBALLS = """
set -e
mkdir -p /var/tmp/source/lists/partial && cd /var/tmp/source
apt-get update >/dev/null
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
own="-o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=/none -o Dir::State::Lists=$PWD/lists"
apt-get $own -o Dir::Cache=$PWD update >/dev/null
apt-get $own -o Dir::Cache=$PWD source --download-only slurm-wlm >/dev/null
mv slurm-wlm_*.orig.tar.gz good.tar.gz && mkdir slurm && tar -xf good.tar.gz -C slurm --strip-components=1
printf '#!/bin/sh\\necho "configure: error: planted by $(id -un)"; exit 1\\n' >slurm/configure
tar -cf bad.tar slurm
sed -n 's/.*Version:\\s*//p' slurm/META | head -1
"""
PMIX_CLIENT = r"""
#include <pmix.h>
#include <stdio.h>
int main(void) {
    pmix_proc_t me;
    if (PMIx_Init(&me, NULL, 0) || PMIx_Fence(NULL, 0, NULL, 0)) return 1;
    printf("%u %s %s\n", me.rank, getenv("SLURMD_NODENAME"), getenv("CUDA_VISIBLE_DEVICES"));
    return PMIx_Finalize(NULL, 0);
}
"""


@pytest.fixture(scope="module")
def tarballs(lab, tmp_path_factory):
    version, folder = lab.root("node0").output(GET_TARBALLS, 300), tmp_path_factory.mktemp("site")
    found = {}
    for name in ("good.tar.gz", "bad.tar"):
        container = lab.container("node0").name
        subprocess.run(["docker", "cp", f"{container}:/var/tmp/source/{name}", folder], check=True)
        sha256 = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        found[name.partition(".")[0]] = {"version": version, "sha256": sha256, "source": str(folder / name)}
    return found


@pytest.fixture(scope="module", autouse=True)
def on_debians_packages(lab):
    lab.site("--limit=node0,node1", slurm_new_cluster=True)


def test_a_failed_build_shows_its_cause_and_changes_no_slurm(lab, tarballs):
    before = versions(lab), lab.starts()
    run = lab.failure("site", slurm_build=tarballs["bad"])
    assert "configure: error: planted by slurmwright-build" in run.text
    assert (versions(lab), lab.starts()) == before


def test_site_builds_once_and_gives_a_new_node_the_build(lab, tarballs):
    run = lab.site(slurm_build=tarballs["good"])
    assert re.search(r"Build slurm-\S+ on node0, and give it to node\[1-2\]", run.text)
    assert re.search(r"minute 1: [\d,]+ lines", run.text)
    assert re.search(r"An upgrade is owed: .* on node\[0-1\]", run.text)
    assert ["debian13" in version for version in versions(lab).values()] == [False, False, True]
    assert lab.site(slurm_build=tarballs["good"]).changed_hosts == set()


def test_an_upgrade_in_place_replaces_debians_packages_under_a_job(lab, tarballs, user):
    jobs = WatchedJobs(user)
    lab.play("upgrade", slurm_build=tarballs["good"], slurm_upgrade_in_place=True)
    assert len(set(versions(lab).values())) == 1
    jobs.check()
    jobs.finish()
    # Debian's scripts would delete the queue here.
    lab.root("node0").output("apt-get purge --yes '~c' && test -s /var/lib/slurm/slurmctld/job_state")
    assert "upgrade is owed" not in lab.site(slurm_build=tarballs["good"]).text
    assert lab.site(slurm_build=tarballs["good"], slurm_skip_unchanged=False).changed_hosts == set()


def test_a_pmix_job_with_gpus_runs_on_two_nodes(user):
    user.write("client.c", PMIX_CLIENT)
    user.output("gcc client.c -o client $(pkg-config --cflags --libs pmix)")
    printed = user.output("srun --mpi=pmix --nodes=2 --gres=gpu:1 ./client")
    assert sorted(printed.splitlines()) == ["0 node1 0", "1 node2 0"]


def test_ssh_joins_a_job_with_schedmds_pam_module(user):
    assert user.run("ssh -o BatchMode=yes node1 true").rc != 0
    job = user.submit("--nodelist=node1")
    assert user.output("ssh node1 printenv SLURM_JOB_ID") == job
