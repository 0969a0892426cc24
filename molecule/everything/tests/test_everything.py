"""One cluster, in order. One job runs and one waits from the first change to the restore."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from containerkit import make_image, pyxis_settings
from labkit import PROJECT, WatchedJobs, eventually
from upgradekit import FOLDER, make_repository, records, versions

BASE, PASSWORD = "dc=example,dc=org", "s3cret #1; $HOME"
# As if it came from Debian, whose NVML plugin then stays.
OFFER_THE_PATCH = f"echo 'deb [trusted=yes] file:{FOLDER}-next-patch ./' >/etc/apt/sources.list.d/patch.list"
FIREWALL = """
apt-get update && apt-get install -y --no-install-recommends ufw
sed -i s/^IPV6=.*/IPV6=no/ /etc/default/ufw; ufw logging off; ufw allow 22/tcp; ufw --force enable
"""
SCRATCH = "/opt/software/scratch"
PEOPLE = f"""dn: cn=physics,{BASE}
objectClass: posixGroup
cn: physics
gidNumber: 5000
memberUid: ada

dn: uid=ada,{BASE}
objectClass: account
objectClass: posixAccount
uid: ada
cn: ada
uidNumber: 5001
gidNumber: 5000
homeDirectory: /home/ada
loginShell: /bin/bash
"""


@pytest.fixture(scope="module", autouse=True)
def roles_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_ROLES_PATH", str(PROJECT / "molecule/site_roles/roles"))
        yield


@pytest.fixture(scope="module")
def switches(lab, tmp_path_factory):
    """Those that `lab up --full` lacks. The tests add to them."""
    folder, server, address = tmp_path_factory.mktemp("site"), lab.root("login1"), lab.members["login1"]
    server.write("start-servers", (PROJECT / "molecule/_shared/start-servers").read_text())
    certificates = server.output(f"bash start-servers {address}", 300) + "\n"
    # This takes the place of the lab's own bundle.
    certificates += Path(os.environ.get("SSL_CERT_FILE", os.devnull)).read_text()
    (folder / "ca.pem").write_text(certificates)
    server.write("people.ldif", PEOPLE)
    login = f"-x -D cn=reader,{BASE} -w {shlex.quote(PASSWORD)} -H ldap://{address}"
    server.wait_for(f"ldapadd {login} -f people.ldif >/dev/null", "")
    (folder / "class.csv").write_text("username\nbea\n")
    for name in ("node0", "node2"):
        lab.root(name).output(FIREWALL, 300)
    server.output(f"mkdir {SCRATCH}")
    return {
        **pyxis_settings(lab, "login1", folder),
        # Debian's Slurm cannot have both, so the last test swaps them.
        "slurm_job_tmpdir": False,
        "slurm_site_roles": {"before_slurm": ["agent"]},
        "agent_server": "hq",
        "slurm_storage": {
            "home": {"already_mounted": True},
            "scratch": {"already_mounted": True, "path": SCRATCH, "purge_days": 60},
        },
        "slurm_software_root": "/opt/software/tree",
        "slurm_ca_bundle": str(folder / "ca.pem"),
        "slurm_directory": {
            **{"uri": f"ldaps://{address}", "base": BASE, "groups": ["physics"]},
            **{"bind_dn": f"cn=reader,{BASE}", "bind_password": PASSWORD},
        },
        "slurm_rosters": {"cs231": {"file": str(folder / "class.csv"), "expires": "2099-01-01"}},
        "slurm_mail_relay": f"{address}:2525",
        "slurm_alerts_to": ["hpc@example.org"],
        "slurm_alerts_idle_minutes": 1,
        "slurm_auto_repair": True,
        "slurm_gpu_shards": 2,
        "slurm_topology": {"leaf": {"Nodes": "slurm_compute"}},
        "slurm_packages": ["zsh"],
        "slurm_backup_to": str(folder / "backups"),
    }


@pytest.fixture(scope="module")
def watched(lab, switches):
    lab.site(**switches)
    make_image(lab.session("demo"))
    return WatchedJobs(lab.session("demo"))


def everyone_can_work(lab, node):
    for user in ("demo", "ada", "bea"):
        script = "#!/bin/bash -l\nmodule load cuda\nnvcc --version >/dev/null && nvidia-smi -L\n"
        assert lab.session(user).batch(script, f"-t 1 -w {node} --gres=gpu:1", 180).startswith("GPU 0")
    srun = f"srun -t 1 -w {node}"
    demo = lab.session("demo")
    assert demo.output(f"{srun} --container-image=$HOME/x.sqsh cat /etc/marker") == "inside"
    assert (
        demo.output(f"{srun} sh -c 'cp /run/agent $SCRATCH && cat $SCRATCH/agent'") == f"{node} reports to hq"
    )


def is_measured(lab, job):
    report = json.loads(lab.session("demo").output(f"job-report --json {job}"))["jobs"][0]
    return [gpu["percent"] for gpu in report["use"]["gpus"]] == [0, 0]


def test_one_run_builds_it_and_the_next_changes_nothing(lab, switches, watched):
    everyone_can_work(lab, "node2")
    assert lab.site(**switches, slurm_skip_unchanged=False).changed_hosts == set()
    idle = f"Job {watched.running} of demo has left node1"
    lab.root("login1").wait_for(f"grep -rqs '{idle}' /srv/site/mail && echo sent", "sent", 300)
    watched.check()


def test_a_change(lab, switches, watched):
    switches["slurm_config"] = {"KillWait": 17}
    assert "Set KillWait to 17" in lab.site(**switches).text
    watched.check()


def test_an_added_node_with_mig(lab, switches, watched):
    lab.up(
        "--compute", "3", "--gpu", "node3:0=NVIDIA A100-SXM4-40GB", "--gpu", "node3:1=NVIDIA A100-SXM4-40GB"
    )
    (lab.inventory / "host_vars").mkdir(exist_ok=True)
    (lab.inventory / "host_vars/node3.yml").write_text("slurm_mig: {1: [3g.20gb, 3g.20gb]}\n")
    lab.play("add_node", **switches, nodes="node3")
    assert "MIG 3g.20gb" in lab.session("demo").output(
        "srun -t 1 --account=paddle --reservation=Paddle-Paddle --gres=gpu:3g.20gb:1 nvidia-smi -L"
    )
    watched.check()


def test_an_upgrade(lab, switches, watched):
    make_repository(lab.root("node0"), "next-patch")
    for name in lab.members:
        lab.root(name).output(OFFER_THE_PATCH)
    # The rehearsal needs the MIG slices' new TRES, which slurmctld saves only every 5 minutes.
    lab.root("node0").output("scontrol reconfigure")
    lab.play("upgrade", **switches, slurm_upgrade_in_place=True)
    assert all(version.endswith("next1") for version in versions(lab).values())
    everyone_can_work(lab, "node2")
    watched.check()


def test_a_backup_restores_a_controller_that_is_lost(lab, switches, watched, tmp_path_factory):
    lab.play("backup", **switches)
    archive, kept = max(tmp_path_factory.getbasetemp().glob("site*/backups/*.tar.gz")), records(lab)
    lab.remove("node0")
    lab.up()
    lab.root("node0").output(OFFER_THE_PATCH)
    lab.play("restore", **switches, slurm_restore_from=str(archive))
    assert records(lab) >= kept
    lab.root("node0").output("xargs scontrol release </var/lib/slurmwright/held-by-restore.txt")
    watched.check()
    eventually(lambda: is_measured(lab, watched.running), True, 180)
    everyone_can_work(lab, "node2")


def test_both_jobs_complete_and_the_doctor_finds_nothing(lab, switches, watched):
    watched.finish()
    lab.play("doctor", **switches)
    assert lab.site(**switches).changed_hosts == set()


def test_the_jobs_folders_take_the_place_of_pyxis(lab, switches):
    kept = {name: value for name, value in switches.items() if not re.search("pyxis|enroot|container", name)}
    lab.site(**kept | {"slurm_job_tmpdir": True})
    for user in ("demo", "ada", "bea"):
        script = "#!/bin/sh\nmodule load cuda\nnvcc --version >$SLURM_TMPDIR/x && cat $SLURM_TMPDIR/x\n"
        assert "Cuda compilation tools" in lab.session(user).batch(script, "-t 1 -w node2", 180)
