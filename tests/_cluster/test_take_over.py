"""The plan for a hand-built cluster, and the site's own files. The scenario take_over carries both out."""

import pytest
from ansible.module_utils._slurmwright.files import without_passwords

from builders import built, job, on_system, plan, refusal

OLD = "ClusterName=Cluster\nControlMachine=head\nSlurmUser=slurm\nInclude nodes.conf\n"
OLD += "StateSaveLocation=/var/lib/slurm/slurmctld\nSlurmdSpoolDir=/var/lib/slurm/slurmd\n"
NODES = "NodeName=n[1-2] CPUs=4 Gres=gpu\nNodeSet=s Nodes=n[1-2]\nPartitionName=main Nodes=s\n"
DATABASE = "AccountingStorageType=accounting_storage/slurmdbd\n"
SOURCE = {
    "version": "24.11.5",
    "packaging": "source",
    "prefix": "/opt/slurm",
    "config_folder": "/opt/slurm/etc",
}
IMPORTED = {
    "slurm_take_over": True,
    "slurm_node": {"CPUs": 4, "Sockets": 4, "CoresPerSocket": 1, "ThreadsPerCore": 1},
    "slurm_gpus": [{"File": "/dev/nvidia0"}],
}


def hand_built(text=OLD, found=None, **slurm):
    probes = {
        host: {
            "hand_built": {"obstacles": [], "files": {}, "has_mysql": False, "config": {}, "includes": {}}
            | (found or {}),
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
        (
            hand_built(OLD.replace("SlurmUser=slurm\n", "")),
            {},
            "the cluster runs as root, and the inventory says slurm",
        ),
        (hand_built(OLD.replace("=slurm\n", "=admin\n")), {}, "supports only slurm or root"),
        (hand_built(OLD + DATABASE), {"slurm_accounting": True}, "the cluster's slurmdbd is not on head"),
        (hand_built(found={"has_mysql": True}), {"slurm_accounting": True}, "the controller has MySQL"),
        (
            hand_built(**SOURCE, lacking_parts=["slurmdbd"]),
            {"slurm_accounting": True},
            "which its build lacks",
        ),
        (hand_built(**SOURCE) | {"n2": {}}, {}, "Install the same build there first"),
        (hand_built(OLD + "AuthType=auth/slurm"), {}, "the cluster has AuthType=auth/slurm"),
        (hand_built(OLD.replace("=head", "=other")), {}, "List other first"),
        (hand_built() | {"head": {}}, {}, "head has no slurm.conf of it"),
        (
            hand_built(found={"obstacles": [["slurmd runs so", "Stop it."]]}),
            {},
            "slurmd runs so.\n  Fix: Stop it.",
        ),
        (hand_built(version="17.11.2"), {}, "docs/import.md shows the way over"),
        (hand_built(**SOURCE), {"slurm_take_over": None}, "It is never overwritten"),
        (hand_built(other_builds=["/usr/local/sbin/slurmd"]), {}, "it is not known which one counts"),
    ],
)
def test_what_stands_in_the_way_is_refused(probes, options, message):
    assert message in refusal(plan, probes=probes, **IMPORTED | options)


def test_a_refusal_lists_the_changes_and_every_obstacle_together():
    probes = hand_built(found={"obstacles": [["munged is odd", "Mend it."]]}, **SOURCE)
    too_much = IMPORTED | {"slurm_node": IMPORTED["slurm_node"] | {"RealMemory": 10**8}}
    changes, _, obstacles = refusal(plan, probes=probes, **too_much).partition("Refused")
    assert "- Make /etc/slurm a link to /opt/slurm/etc on head,n[1-2]." in changes
    assert "munged is odd" in obstacles
    assert "it comes to 100000000" in obstacles


def test_a_build_from_source_gets_no_package_of_slurm():
    host = plan(probes=hand_built(**SOURCE), **IMPORTED)["hosts"]["n1"]
    assert [name for name in host["packages"]["all"] if "slurm" in name or "pmix" in name] == []
    assert (host["slurm_prefix"], host["take_over"]["config_folder"]) == ("/opt/slurm", "/opt/slurm/etc")


def test_openhpcs_packages_stay_openhpcs():
    probes = on_system("rocky9.5", hand_built(version="23.11.10-320.ohpc.3.1", packaging="ohpc"))
    assert plan(probes=probes, **IMPORTED)["hosts"]["n1"]["packages"]["held"] == [
        "slurm-ohpc",
        "slurm-slurmd-ohpc",
    ]


def test_as_root_the_daemons_and_their_files_stay_roots():
    options = IMPORTED | {"slurm_config": {"SlurmUser": "root"}, "slurm_accounting": True}
    probes = hand_built(OLD.replace("SlurmUser=slurm\n", ""))
    assert "\nSlurmUser=root\n" in plan(probes=probes, **options)["database"]["config"]
    slurmctld = plan("cluster", probes=probes, **options)["slurmctld"]
    assert {slurmctld["user"], *(item["owner"] for item in slurmctld["create_if_missing"])} == {"root"}


def test_only_the_controller_writes_a_shared_folder_and_no_node_empties_one():
    probes = hand_built(shared_config="7 1 9", config_files=["/etc/slurm/slurm.conf"])
    probes["n2"]["slurm"]["shared_config"] = "8 1 9"
    hosts = plan(probes=probes, **IMPORTED)["hosts"]
    assert [name for name, host in hosts.items() if host["shares_files"]] == ["n1"]
    assert [
        node["stale_files"] for node in plan("cluster", probes=probes, **IMPORTED)["slurmd"].values()
    ] == [[], []]


@pytest.mark.parametrize(
    ("present", "message"),
    [
        ({"sha256": "0" * 64}, "the host's differs from the inventory's"),
        ({"sha256": None}, "everyone could afterwards"),
        (None, "(n[1-2]): the host lacks it, and would begin to use it"),
    ],
)
def test_a_script_that_is_not_the_same_on_the_hosts_is_refused(tmp_path, present, message):
    (tmp_path / "a").write_text("#!/bin/sh\n")
    options = {
        "slurm_files": {"prolog.d/a": str(tmp_path / "a")},
        "slurm_config": {"Prolog": "/etc/slurm/prolog.d/*"},
    }
    probes = hand_built(found={"files": {"/etc/slurm/prolog.d/a": present} if present else {}})
    assert message in refusal(plan, probes=probes, **IMPORTED, **options)


def with_own_files(host, files, text=OLD):
    probes = hand_built(text)
    probes[host]["hand_built"] |= {"config": {"slurm.conf": text} | files, "includes": {"nodes.conf": NODES}}
    return probes


@pytest.mark.parametrize(
    ("files", "message", "declared"),
    [
        ({"slurm.conf": f"{OLD}TaskProlog=/x"}, "TaskProlog=/x", {"slurm_config": {"TaskProlog": "/x"}}),
        (
            {"cgroup.conf": "allowedramspace=90"},
            "cgroup.conf differs from the controller's: AllowedRAMSpace=90",
            {"slurm_cgroup_config": {"AllowedRAMSpace": 90}},
        ),
        (
            {"gres.conf": "Name=gpu File=/dev/nvidia0 Cores=0-1\nNodeName=n1 Name=fpga"},
            "gres.conf has Cores=, which would be lost",
            {"slurm_gpus": [{"File": "/dev/nvidia0", "Cores": "0-1"}]},
        ),
    ],
)
def test_a_setting_that_only_one_node_has_must_be_declared(files, message, declared):
    assert message in refusal(plan, probes=with_own_files("n2", files), **IMPORTED)
    assert plan(probes=with_own_files("n2", files), **IMPORTED | declared)


def test_an_outdated_copy_of_slurmdbd_conf_purges_no_record():
    probes = with_own_files("head", {"slurmdbd.conf": "PurgeJobAfter=120months\nDebugLevel=debug\n"})
    options = IMPORTED | {"slurm_accounting": True, "slurm_dbd_config": {"PurgeJobAfter": "24months"}}
    text = refusal(plan, probes=probes, **options)
    assert "slurm_dbd_config.PurgeJobAfter: the controller has 120months" in text
    assert "In slurmdbd.conf: Set DebugLevel to its default (was debug)." in text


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
