"""The pure plan: what a change needs, and which jobs it would hit."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import cluster, hardware, job
from slurmwright._base.release import Release
from slurmwright._cluster import restarts
from slurmwright._cluster.change import describe, plan_change
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.rehearsal_conf import trial_files
from slurmwright._cluster.render_conf import render_files
from slurmwright._slurm.queue import read_jobs

TWO_GPUS = hardware([(0, "Tesla T4"), (1, "Tesla T4")])
PARTITIONS = {"main": {}, "small": {"Nodes": "n2"}}
QUEUE = job(1, nodes="n1") + job(2, nodes="n2", left="INVALID") + job(3, "PENDING")
OWN_SLURMDBD = {"AccountingStorageType": "accounting_storage/slurmdbd", "AccountingStorageHost": "db"}
ALL = {"slurmctld", "n1", "n2"}


def files(version="24.11", **options):
    return render_files(cluster(version, TWO_GPUS, **{"slurm_partitions": PARTITIONS} | options))


def preempting(mode):
    return {"slurm_partitions": {"main": {"PreemptMode": mode}, "small": {"Nodes": "n2", "PriorityTier": 9}}}


def between(old, new, version, queue=QUEUE, **options):
    jobs = read_jobs(queue)
    running = [job for job in jobs if not job.is_pending]
    return plan_change(old, new, Release.parse(version), jobs, running, **options)


def change(version="24.11", queue=QUEUE, absent=(), **options):
    return between([files(version)], files(version, **options), version, queue, absent=frozenset(absent))


def test_the_same_files_need_nothing():
    assert not change().reconfigures
    assert describe(change()) == []


@pytest.mark.parametrize(
    ("options", "on_22_05", "on_24_11"),
    [
        ({"slurm_config": {"KillWait": 5}, "slurm_node": {"Weight": 2}}, set(), set()),
        ({"slurm_partitions": {"other": {}}}, set(), set()),
        ({"nodes": ["n1", "n2", "n3"]}, ALL, set()),
        ({"nodes": ["n2"]}, {"slurmctld", "n2"}, set()),
        ({"hosts": {"n2": {"slurm_gpus": [{"File": "/dev/nvidia0"}]}}}, {"slurmctld", "n2"}, set()),
        ({"hosts": {"n2": {"slurm_gpus": []}}}, {"slurmctld", "n2"}, {"n2"}),
        ({"slurm_cgroup_config": {"ConstrainCores": False}}, {"n1", "n2"}, set()),
        ({"slurm_config": {"SchedulerType": "sched/builtin"}}, ALL, set()),
        ({"slurm_configless": False}, ALL, {"n1", "n2"}),
        ({"slurm_config": {"SlurmdPort": 7000}}, ALL, ALL),
        ({"groups": {"slurm_controller": ["head", "spare"]}}, ALL, ALL),
    ],
)
def test_which_daemons_a_change_restarts(options, on_22_05, on_24_11):
    for version, expected in (("22.05", on_22_05), ("24.11", on_24_11)):
        planned = change(version, **options)
        assert planned.reconfigures
        assert planned.restarts_slurmd | ({"slurmctld"} if planned.restarts_slurmctld else set()) == expected


@pytest.mark.parametrize(
    ("options", "at_risk"),
    [
        ({"slurm_config": {"KillWait": 5}, "slurm_node": {"RealMemory": 9000, "Features": "new"}}, ""),
        ({"nodes": ["n1", "n2", "n3"]}, ""),
        ({"slurm_config": {"SlurmdPort": 6818, "ProctrackType": None, "SelectType": None}}, ""),
        ({"slurm_partitions": {"main": {}, "small": {"Nodes": "n1"}}}, ""),
        ({"slurm_config": {"OverTimeLimit": 5}}, "2"),
        ({"slurm_partitions": PARTITIONS | {"main": {"OverTimeLimit": 5}}}, "2"),
        (preempting("REQUEUE"), "12"),
        (preempting("CANCEL"), "12"),
        (preempting("SUSPEND"), ""),
        ({"slurm_accounting": True, "slurm_qos": {"normal": {}}}, ""),
        ({"slurm_config": OWN_SLURMDBD}, ""),
        ({"slurm_config": OWN_SLURMDBD | {"AccountingStorageEnforce": "associations"}}, "123"),
        ({"hosts": {"n2": {"slurm_node": {"ThreadsPerCore": 1}}}}, "2"),
        ({"hosts": {"n1": {"slurm_gpus": [{"Type": "t4", "Count": 1}]}}}, "1"),
        ({"hosts": {"n1": {"slurm_gpus": [{"Type": "turing"}]}}}, "1"),
        ({"slurm_config": {"SlurmdSpoolDir": "/srv/spool"}}, "12"),
        ({"slurm_config": {"SelectType": "select/linear"}}, "12"),
        ({"slurm_config": {"StateSaveLocation": "/srv/state"}}, "123"),
        ({"slurm_cluster_name": "other"}, "123"),
    ],
)
def test_which_jobs_a_change_would_hit(options, at_risk):
    assert sorted(hit.id for hit in change(**options).jobs_at_risk) == list(at_risk)
    assert change(queue="", **options).jobs_at_risk == []


@pytest.mark.parametrize(
    ("version", "absent", "at_risk"), [("22.05", [], "12"), ("24.11", [], ""), ("24.11", ["n2"], "2")]
)
def test_a_new_port_strands_the_jobs_that_cannot_follow(version, absent, at_risk):
    planned = change(version, absent=absent, slurm_config={"SlurmctldPort": 7817})
    assert [hit.id for hit in planned.jobs_at_risk] == list(at_risk)


def test_gpu_types_in_another_order_would_move_a_running_job_to_another_card():
    old = files()
    one, other = (
        old | {"slurm.conf": old["slurm.conf"].replace("gpu:t4:2", gres)}
        for gres in ("gpu:t4:1,gpu:v100:1,mps:2", "gpu:v100:1,gpu:t4:1,mps:2")
    )
    same = old | {"slurm.conf": old["slurm.conf"].replace("gpu:t4:2", "mps:2,gpu:t4:1,gpu:v100:1")}
    assert [hit.id for hit in between([one], other, "24.11").jobs_at_risk] == ["1", "2"]
    assert between([one], same, "24.11").jobs_at_risk == []


def test_preemption_is_free_to_come_while_no_job_waits():
    assert change(queue=job(1, nodes="n1"), **preempting("REQUEUE")).jobs_at_risk == []


def test_an_unset_select_type_is_linear_on_22_05():
    assert len(change("22.05", slurm_config={"SelectType": None}).jobs_at_risk) == 2


def test_the_plan_reads_as_a_few_plain_lines():
    planned = change(
        "22.05",
        nodes=["n1", "n2", "n3"],
        slurm_config={"ReturnToService": 2},
        slurm_partitions={"main": {"MaxTime": "30"}},
        hosts={"n1": {"slurm_node": {"Weight": 3}}},
        absent=["n2"],
        queue=job(7, nodes="n2"),
    )
    assert describe(planned) == [
        "Set ReturnToService to 2 (was 1).",
        "Set HealthCheckNodeState to ALLOC,IDLE,MIXED (was ANY).",
        "Add the node n3.",
        "On n1, set Weight to 3.",
        "Remove the partition small.",
        "In the partition main, set MaxTime to 30.",
        "Steps: restart slurmctld, then reconfigure, then restart slurmd on n1.",
        "Left to a later run: restart slurmd on n2.",
    ]


def test_a_partition_that_names_no_state_is_up():
    usual = files(slurm_partitions={})
    limited, down = (
        files(slurm_partitions={"main": keys}) for keys in ({"MaxTime": "30"}, {"State": "DOWN"})
    )
    assert between([usual], limited, "24.11").differences == [
        "In the partition main, set MaxTime to 30 (was INFINITE)."
    ]
    assert "set State to UP (was DOWN)" in between([down], limited, "24.11").differences[0]


def test_after_an_interrupted_run_both_sets_of_files_count():
    old, new = files("22.05"), files("22.05", nodes=["n2"])
    planned = between([old, new], new, "22.05", is_unfinished=True)
    assert planned.restarts_slurmd == {"n2"}
    assert planned.dropped_nodes == {"n1"}


def test_files_edited_by_hand_are_read_as_slurm_reads_them():
    ours = files("22.05")
    edit = (
        "nodename=DEFAULT cpus=4 # ours\r\nNODENAME=extra[1-2] \\\r\n  realmemory = 99\r\nNodeName=bad[\r\n"
    )
    edited = ours | {"slurm.conf": ours["slurm.conf"] + edit}
    assert read_files(edited, Release(22, 5)).nodes[1].settings == {"CPUs": "4", "RealMemory": "99"}
    planned = between([edited], ours, "22.05")
    assert planned.restarts_slurmctld
    assert planned.dropped_nodes == {"extra1", "extra2"}


@given(
    numbers=st.sets(st.integers(0, 120), min_size=1, max_size=8),
    text=st.text("ab #\\=", min_size=1).filter(str.strip),
    version=st.sampled_from(["22.05", "24.11"]),
)
def test_rendered_files_read_back_as_the_same_cluster(numbers, text, version):
    hosts = {
        f"n{n}": {"slurm_node": {"Weight": n % 2, "NodeAddr": f"192.0.2.{200 - n}"}} for n in sorted(numbers)
    }
    made = cluster(version, TWO_GPUS, nodes=list(hosts), hosts=hosts, slurm_config={"RebootProgram": text})
    read = read_files(render_files(made), made.release)
    assert (read.settings, read.cgroup_settings, read.partitions) == (
        made.settings,
        made.cgroup_settings,
        made.partitions,
    )
    assert {node.name: node for node in read.nodes} == {node.name: node for node in made.nodes}


def test_an_upgrade_from_the_first_release_restarts_no_daemon():
    """These digests are in the drop-ins that commit ab977db wrote."""
    digests = [restarts.start_digests(cluster(version, hardware())) for version in ("22.05", "24.11")]
    assert [(controller, nodes["n1"]) for controller, nodes in digests] == [
        ("5afd3923408cdb50", "ec5c6c21734dbe59"),
        ("9cc5750ee39a5eb9", "3d1e7e753c0c8f11"),
    ]


def test_the_trial_touches_nothing_real_and_keeps_the_rest():
    outside = {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "JobCompLoc": "/srv/jobs.log",
        "SlurmctldPrimaryOnProg": "/srv/take-address",
        "SuspendProgram": "/srv/power-off",
        "SlurmSchedLogFile": "/srv/sched.log",
        "PrologFlags": "Contain",
    }
    partitions = {"main": {"QOS": "big", "MaxTime": "30"}}
    groups = {"slurm_controller": ["head", "spare"]}
    made = trial_files(cluster(slurm_config=outside, slurm_partitions=partitions, groups=groups))
    text = made["without_database"]
    for word in ("/srv/", "/var/lib/slurm/slurmctld", "/run/slurmctld", "head", "spare"):
        assert word not in text + made["slurm.conf"]
    assert "AccountingStorageHost=@DATABASE@\n" in made["slurm.conf"]
    assert "QOS=big" in made["slurm.conf"]
    assert not re.search("Accounting|QOS", text)
    assert "PrologFlags=Contain" in text
    assert "MaxTime=30" in text


def test_the_trial_has_no_name_to_look_up():
    text = trial_files(cluster(hosts={"n2": {"slurm_node": {"NodeAddr": "n2-ib"}}}))["slurm.conf"]
    assert "NodeName=n[1-2] NodeAddr=198.18.0.[1-2]\n" in text


@pytest.mark.parametrize(
    ("declared", "lines"),
    [
        ("Name=gpu Type=t4 File=/dev/nvidia[2-3] AutoDetect=off", ["Type=t4 File=/dev/nvidia[2-3]"]),
        ("AutoDetect=nvml", ["Type=t4 File=/dev/nvidia0", "Type=t4 File=/dev/nvidia1"]),
    ],
)
def test_the_trial_knows_a_file_for_each_gpu_and_detects_nothing(declared, lines):
    live = read_files(files() | {"gres.conf": f"NodeName=n[1-2] {declared}"}, Release(24, 11))
    assert re.findall(r"(?m)^NodeName=n\[1-2] (?:Name=gpu )?(.*)", trial_files(live)["gres.conf"]) == lines


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"slurm_config": {"KillWait": 5, "MaxJobCount": 99}}, set()),
        ({"slurm_config": {"TaskProlog": "/bin/true", "MpiDefault": None}}, {"TaskProlog", "MpiDefault"}),
        ({"slurm_cgroup_config": {"ConstrainCores": False}}, {"cgroup.conf"}),
        ({"slurm_files": {"prolog": __file__}}, {"slurm_files"}),
    ],
)
def test_which_changes_only_a_test_job_can_prove(options, named):
    assert change(**options).needs_test_job == named


@pytest.mark.parametrize("typed", ["yes", "True", "1"])
def test_files_by_hand_that_mean_the_same_need_no_test_job(typed):
    ours = files()
    by_hand = ours | {
        "slurm.conf": ours["slurm.conf"].replace("AuthType=auth/munge\n", ""),
        "cgroup.conf": ours["cgroup.conf"].replace("=YES", f"={typed}"),
    }
    planned = between([by_hand], ours, "24.11")
    assert planned.differences == ["Set AuthType to auth/munge."]
    assert planned.needs_test_job == set()


def test_a_long_plan_is_cut_short_but_never_of_what_goes():
    lines = describe(
        change(slurm_partitions={f"p{number}": {} for number in range(20)}, slurm_config={"MpiDefault": None})
    )
    assert {
        "Remove the partition small.",
        "Set MpiDefault to its default (was pmix).",
        "And 8 more, which --diff shows.",
    } <= set(lines)
