"""The plan for a hand-built cluster, and the site's own files. The scenario take_over carries both out."""

import pytest
from ansible.module_utils._slurmwright.files import without_passwords

from builders import built, job, plan, refusal

OLD = "ClusterName=Cluster\nControlMachine=head\nSlurmUser=slurm\nInclude nodes.conf\n"
OLD += "StateSaveLocation=/var/lib/slurm/slurmctld\nSlurmdSpoolDir=/var/lib/slurm/slurmd\n"
NODES = "NodeName=n[1-2] CPUs=4 Gres=gpu\nNodeSet=s Nodes=n[1-2]\nPartitionName=main Nodes=s\n"
IMPORTED = {
    "slurm_take_over": True,
    "slurm_node": {"CPUs": 4, "Sockets": 4, "CoresPerSocket": 1, "ThreadsPerCore": 1},
    "slurm_gpus": [{"File": "/dev/nvidia0"}],
}


def hand_built(text=OLD, **slurm):
    probes = {
        host: {
            "slurm": {"has_foreign_config": True} | slurm,
            "munge_key": "theirs",
            "users": {"munge": [100 + number, 100 + number]},
            "groups": {"munge": 100 + number},
        }
        for number, host in enumerate(["head", "n1", "n2"])
    }
    live = {"files": {"slurm.conf": text}, "includes": {"nodes.conf": NODES}, "jobs": job(7, nodes="n1")}
    return probes | {"head": probes["head"] | {"controller": live}}


def test_the_same_nodes_in_other_words_put_no_job_at_risk():
    assert plan(probes=hand_built(), **IMPORTED)["munge"] == {"source": "held", "holder": "head"}
    change = plan("cluster", probes=hand_built(), **IMPORTED)["change"]
    assert (change["at_risk"], change["state"], change["witnesses"]) == (
        "",
        None,
        ["n1", "n2"],
    )


@pytest.mark.parametrize(
    ("probes", "options", "message"),
    [
        (hand_built(), {"slurm_take_over": None}, "takes it over with `slurmwright import`"),
        (hand_built(), {"slurm_node": None}, "the cores or GPUs of n[1-2] change"),
        (hand_built(), {"outside": ["n2"]}, "for all hosts at once"),
        (hand_built(OLD.replace("SlurmUser=slurm\n", "")), {}, "the cluster has SlurmUser=root"),
        (hand_built(OLD + "AuthType=auth/slurm"), {}, "the cluster has AuthType=auth/slurm"),
        (hand_built(OLD.replace("=head", "=other")), {}, "List other first"),
        (hand_built() | {"head": {}}, {}, "head has no slurm.conf of it"),
        (hand_built(in_the_way=["slurmd runs, but not so"]), {}, "slurmd runs, but not so"),
        (hand_built(version="17.11.2"), {}, "docs/import.md shows the way over"),
        (hand_built(foreign=["/usr/local/sbin/slurmd"]), {}, "It is never overwritten"),
    ],
)
def test_what_stands_in_the_way_is_refused(probes, options, message):
    assert message in refusal(plan, probes=probes, **IMPORTED | options)


def test_an_old_files_passwords_are_not_shown():
    shown = without_passwords('#StoragePass = "a b"\nJobCompPass=c Port=1\nJobCompLoc=http://u:d@db/x\n')
    assert (
        shown == "#StoragePass = (hidden)\nJobCompPass=(hidden) Port=1\nJobCompLoc=http://u:(hidden)@db/x\n"
    )


def test_a_changed_file_of_the_sites_is_a_change_for_every_node(tmp_path):
    script = tmp_path / "prolog"
    options = {"slurm_files": {"prolog": str(script)}}
    script.write_text("#!/bin/sh\n")
    probes = built(**options)
    script.write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\n")
    assert not plan("cluster", probes, **options)["change"]["is_guarded"]
    script.write_text("#!/bin/sh\nexit\n")
    change = plan("cluster", probes, **options)["change"]
    assert ("Install slurm_files." in change["lines"], change["rehearsal"]["new"]["prolog"]) == (
        True,
        script.read_text(),
    )
    assert "would not install them there" in refusal(plan, probes=probes, outside=["n2"], **options)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("slurm.conf", __file__, "Slurmwright writes this file"),
        ("../passwd", __file__, "is no place for it"),
        ("/etc/passwd", __file__, "is no place for it"),
        ("prolog", "/nonexistent", "cannot be read"),
        ("prolog", "/bin/true", "is not UTF-8 text"),
    ],
)
def test_a_faulty_file_is_refused(name, source, message):
    assert message in refusal(slurm_files={name: source})
