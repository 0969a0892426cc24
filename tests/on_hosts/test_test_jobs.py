import pytest
from ansible.module_utils._slurmwright import registration, slurm, test_job_reservation, test_jobs
from ansible.module_utils._slurmwright.test_jobs import Outcome, Status

from clusterkit import OPEN, Node, refused
from hostkit import HANGS, Answer, fails
from library import slurmwright_test_jobs

OWN = "slurmwright-proof-42"
RAN, RAN_ON_GPU = Outcome(Status.RAN, "job"), Outcome(Status.RAN, "GPU job")
NO_ROOM = Outcome(Status.NOT_RUN, "users' jobs leave no room")
BUSY = refused("Requested nodes are busy")
NO_SUCH_NODE = refused("Requested node configuration is not available")


@pytest.fixture(autouse=True)
def own_pid(host, monkeypatch):
    monkeypatch.setattr(test_job_reservation.os, "getpid", lambda: 42)


def try_all(*drained):
    return test_jobs.try_nodes(slurm.node_states(), frozenset(drained))


def changes(host):
    return [call for call in host.programs.ran() if " show " not in call]


def test_an_outcome_cannot_be_taken_for_a_pass():
    with pytest.raises(TypeError, match=r"^Compare the status.*failed\.$"):
        bool(NO_ROOM)


def test_nodes_that_are_alike_share_one_job_inside_a_short_reservation(host, cluster):
    assert try_all() == {"n1": RAN, "n2": RAN}
    assert changes(host) == [
        f"scontrol create reservation ReservationName={OWN} Users=slurm StartTime=now Duration=5 "
        "Flags=MAINT,IGNORE_JOBS Nodes=n1,n2",
        "setpriv --reuid=slurm --regid=slurm --clear-groups srun --job-name=slurmwright-proof --time=1 "
        f"--chdir=/ --immediate=1 --reservation={OWN} --partition=main --nodelist=n1,n2 --nodes=2 --ntasks=2 "
        "printenv SLURMD_NODENAME",
        f"scancel --reservation={OWN}",
        f"scontrol delete ReservationName={OWN}",
    ]


def test_an_idle_node_gets_a_gpu_job_and_a_busy_one_a_small_job(host, cluster):
    room = "CPUAlloc=3 CPUEfctv=4 RealMemory=1000 AllocMem=872"
    cluster.nodes = {"n1": Node(gres="gpu:2"), "n2": Node("MIXED", gres="gpu:2", room=room)}
    assert try_all() == {"n1": RAN_ON_GPU, "n2": RAN}
    assert sorted(call.partition("--nodelist=")[2] for call in host.programs.ran("setpriv")) == [
        "n1 --nodes=1 --ntasks=1 --gres=gpu:1 /usr/bin/python3 -I - count",
        "n1 --nodes=1 --ntasks=1 --gres=gpu:2 --cpus-per-task=1 --mem=1000 /usr/bin/python3 -I - prove",
        "n2 --nodes=1 --ntasks=1 --mem=128 printenv SLURMD_NODENAME",
    ]


@pytest.mark.parametrize(
    ("node", "why"),
    [
        (Node("IDLE+DRAIN", "new fan"), "it is out of service (new fan)"),
        (Node("DOWN"), "it is out of service (no reason given)"),
        *(
            (Node(f"IDLE+{flag}"), "it is powered down, or not there yet")
            for flag in ("FUTURE", "POWERED_DOWN", "POWERING_DOWN", "POWERING_UP")
        ),
        (Node(partitions=""), "it is in no partition"),
        (Node("ALLOCATED", room="CPUAlloc=4 CPUEfctv=4 RealMemory=1000"), NO_ROOM.detail),
        (Node("MIXED", room="CPUEfctv=4 RealMemory=1000 AllocMem=800 MemSpecLimit=73"), NO_ROOM.detail),
    ],
)
def test_a_node_that_cannot_be_tried_is_left_alone(host, cluster, node, why):
    cluster.nodes = {"n1": node}
    assert try_all() == {"n1": Outcome(Status.NOT_RUN, why)}
    assert changes(host) == []


def test_where_slurm_does_not_count_memory_a_free_cpu_is_room_enough(cluster):
    cluster.settings["SelectTypeParameters"] = "CR_CORE"
    cluster.nodes = {"n1": Node("MIXED", room="CPUAlloc=1 CPUEfctv=2 RealMemory=1")}
    assert try_all() == {"n1": RAN}
    assert "mem" not in cluster.jobs[0]


def test_slurm_shows_no_parameters_for_select_linear(cluster):
    del cluster.settings["SelectTypeParameters"]
    assert try_all() == {"n1": RAN, "n2": RAN}
    assert "mem" not in cluster.jobs[0]


def test_with_preemption_only_idle_nodes_are_tried(cluster):
    cluster.settings["PreemptMode"] = "CANCEL"
    cluster.nodes["n1"].state = "MIXED"
    assert try_all() == {"n1": Outcome(Status.NOT_RUN, "it could preempt the jobs there"), "n2": RAN}


@pytest.mark.parametrize(
    ("version", "prolog", "sizes"),
    [("22.05.8", "/bin/own", ["1", "1"]), ("22.05.8", "(null)", ["2"]), ("24.11.5", "/bin/own", ["2"])],
)
def test_an_old_slurm_with_a_prolog_gets_a_job_for_each_node(cluster, version, prolog, sizes):
    cluster.settings |= {"SLURM_VERSION": version, "Prolog": prolog}
    assert try_all() == {"n1": RAN, "n2": RAN}
    assert [job["nodes"] for job in cluster.jobs] == sizes


def test_many_nodes_go_in_batches(host, cluster):
    cluster.nodes = {f"n{number}": Node() for number in range(300)}
    assert try_all() == dict.fromkeys(cluster.nodes, RAN)
    assert [job["nodes"] for job in cluster.jobs] == ["128", "128", "44"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (NO_SUCH_NODE, "Unable to allocate resources: Requested node configuration is not available"),
        (refused("Something new"), "Unable to allocate resources: Something new"),
        (Answer("n1"), "it did not print the node's name"),
        (Answer("n1 n2", status=1), "it did not print the node's name"),
        (fails("slurmstepd-n2: error: Invalid user\n"), "Invalid user"),
        (HANGS, "setpriv gave no answer in 71 s"),
        (
            fails("srun: job 7 queued and waiting\nsrun: job 7 has been allocated\n\na.\na\nb\nc\nd\ne\n"),
            "a; b; c; d",
        ),
    ],
)
def test_one_bad_node_does_not_fail_the_others(cluster, answer, words):
    cluster.trouble["n2"] = [answer]
    assert try_all() == {"n1": RAN, "n2": Outcome(Status.FAILED, f"a test job failed: {words}")}
    assert len(cluster.jobs) == 3


@pytest.mark.parametrize("plugin", ["topology/tree", "topology/block"])
def test_a_node_that_the_topology_lacks_fails_even_behind_a_job_filter(cluster, plugin):
    cluster.settings |= {"TopologyPlugin": plugin, "JobSubmitPlugins": "lua"}
    cluster.trouble["n2"] = [NO_SUCH_NODE]
    status, detail = try_all()["n2"]
    assert status is Status.FAILED
    assert detail.endswith("is not available. Check that topology.conf lists the node")


def test_a_spank_plugin_that_does_not_load_is_explained(cluster):
    cluster.trouble["n2"] = [fails("srun: error: spank: /a.so: Dlopen of plugin file failed\n")]
    assert "/a.so: Dlopen of plugin file failed; A SPANK plugin does not load" in try_all()["n2"].detail


@pytest.mark.parametrize(("parameters", "wait"), [("(null)", "10"), ("defer", "70")])
def test_an_idle_node_gets_time_and_fails_if_the_job_never_starts(cluster, parameters, wait):
    cluster.settings["SchedulerParameters"] = parameters
    cluster.nodes["n2"].gres = "gpu:1"
    cluster.trouble = {"n1": [BUSY, None], "n2": [BUSY]}
    outcomes = try_all()
    assert (outcomes["n1"], outcomes["n2"].status) == (RAN, Status.FAILED)
    assert [job["immediate"] for job in cluster.jobs if job["nodelist"] == "n2"] == ["1", wait]


def test_the_second_gpu_job_waits_for_the_firsts_epilog_and_keeps_to_the_sites_limits(host, cluster):
    cluster.nodes = {"n1": Node(gres="gpu:a100:1(S:0,1),gpu:3g.20gb:2(S:0),shard:a100:4(S:0)")}
    cluster.settings |= {"MaxMemPerCPU": "700", "MaxMemPerNode": "UNLIMITED"}
    host.programs.script("squeue", "7\n", "7\n", "")
    assert try_all() == {"n1": RAN_ON_GPU}
    assert (cluster.jobs[1]["gres"], cluster.jobs[1]["mem"], len(host.programs.ran("squeue"))) == (
        "gpu:3",
        "700",
        3,
    )


def test_gpus_that_are_not_confined_fail_where_the_config_says_that_they_are(cluster):
    cluster.nodes = {"n1": Node(gres="gpu:2")}
    cluster.settings |= {"ConstrainDevices": "yes", "TaskPlugin": "task/cgroup"}
    assert "can open the others" in try_all()["n1"].detail


def test_a_busy_node_is_not_waited_for(cluster):
    cluster.nodes = {"n1": Node("MIXED")}

    def has_just_ended(_):
        cluster.nodes["n1"].state = "IDLE"
        return BUSY

    cluster.trouble["n1"] = [has_just_ended]
    assert try_all() == {"n1": NO_ROOM}
    assert len(cluster.jobs) == 1


def test_a_busy_node_can_fail_too(cluster):
    cluster.nodes = {"n1": Node("MIXED")}
    cluster.trouble["n1"] = [NO_SUCH_NODE]
    assert try_all()["n1"].status is Status.FAILED


def becomes(cluster, node, answer=None):
    return [lambda _: cluster.nodes.update(n2=node) or answer]


def test_a_node_that_a_user_took_meanwhile_has_no_fault(cluster):
    cluster.trouble["n2"] = becomes(cluster, Node("ALLOCATED"), BUSY)
    assert try_all()["n2"] == NO_ROOM


@pytest.mark.parametrize(("reason", "status"), [("Prolog error", Status.FAILED), ("new fan", Status.NOT_RUN)])
def test_a_node_that_is_drained_meanwhile_fails_unless_the_admin_did_it(cluster, reason, status):
    cluster.trouble["n2"] = becomes(cluster, Node("IDLE+DRAIN", reason))
    assert try_all()["n2"] == Outcome(status, f"it went out of service during a test job ({reason})")


def test_an_epilog_that_fails_afterwards_fails_the_node(host, cluster):
    host.programs.script("scancel", lambda _: cluster.nodes.update(n2=Node("IDLE+DRAIN", "Epilog error")))
    assert try_all() == {
        "n1": RAN,
        "n2": Outcome(Status.FAILED, "it went out of service during a test job (Epilog error)"),
    }


@pytest.mark.parametrize(
    ("answer", "filters"),
    [
        (refused("Invalid account or account/partition combination specified"), "(null)"),
        (refused("Job violates accounting/QOS policy"), "(null)"),
        (refused("Unspecified error"), "lua"),
        (fails("srun: error: cli_filter plugin terminated with error"), "(null)"),
    ],
)
def test_a_rule_about_the_user_is_no_fault_and_no_pass(cluster, answer, filters):
    cluster.settings["JobSubmitPlugins"] = filters
    cluster.trouble["n2"] = [answer]
    words = answer.err.removeprefix("srun: error: ").strip()
    assert try_all()["n2"] == Outcome(
        Status.NOT_RUN, f"the cluster's access rules keep the user slurm out ({words})"
    )


def test_a_user_who_may_have_no_gpu_runs_a_plain_job(cluster):
    cluster.nodes = {"n1": Node(gres="gpu:1")}
    cluster.trouble["n1"] = [lambda job: "gres" in job and refused("Job violates accounting/QOS policy")]
    assert try_all() == {"n1": RAN}


def test_root_runs_the_job_where_slurm_has_no_association(host, cluster):
    host.programs.script(f"scontrol create reservation ReservationName={OWN} Users=slurm", fails())
    assert try_all() == {"n1": RAN, "n2": RAN}
    assert [(job["reuid"], job["regid"]) for job in cluster.jobs] == [("root", "root")]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("scontrol create reservation", "Slurm would not reserve it for a test job: no"),
        ("scontrol create PartitionName", "Slurm would not make a partition for a test job: no"),
        ("scontrol update NodeName=n1 State=UNDRAIN", "Slurm would not resume it: no"),
    ],
)
def test_a_test_that_cannot_be_set_up_fails_and_lets_nothing_in(host, cluster, command, words):
    cluster.nodes = {"n1": Node("IDLE+DRAIN", "ours", partitions="")}
    host.programs.script(command, fails("no"))
    assert try_all("n1") == {"n1": Outcome(Status.FAILED, words)}
    assert (cluster.jobs, cluster.nodes["n1"].state) == ([], "IDLE+DRAIN")


@pytest.mark.parametrize(
    "restriction",
    ["State=DOWN", "AllowAccounts=a", "AllowQos=a", "AllocNodes=a", "QoS=a", "MinNodes=2", "MaxNodes=0"],
)
def test_a_closed_partition_is_bypassed_with_a_private_one(host, cluster, restriction):
    cluster.partitions = {"main": f"{OPEN} {restriction}", "other": f"{OPEN} MinNodes=1"}
    cluster.nodes |= {"n2": Node(partitions="main,other"), "n3": Node()}
    assert try_all() == {"n1": RAN, "n2": RAN, "n3": RAN}
    assert {job["nodelist"]: job["partition"] for job in cluster.jobs} == {"n1,n3": OWN, "n2": "other"}
    assert changes(host)[0] == f"scontrol create PartitionName={OWN} Hidden=YES RootOnly=YES Nodes=n1,n3"
    assert changes(host)[-1] == f"scontrol delete PartitionName={OWN}"


def test_only_a_dead_runs_partition_is_deleted(host, cluster):
    host.mkdir("/proc/8")
    cluster.partitions |= {"slurmwright-proof-7": OPEN, "slurmwright-proof-8": OPEN}
    assert test_job_reservation.open_partitions() == {"main"}
    assert changes(host) == ["scontrol delete PartitionName=slurmwright-proof-7"]


@pytest.mark.parametrize(("answers", "seconds"), [([fails(), fails(), ""], 0.4), ([fails()], 30)])
def test_the_reservation_goes_as_soon_as_slurm_allows(host, cluster, answers, seconds):
    host.programs.script("scontrol delete", *answers)
    try_all()
    assert host.clock.elapsed == pytest.approx(seconds, abs=0.21)


def test_a_drained_node_is_open_only_inside_the_reservation_unless_its_job_ran(host, cluster):
    cluster.nodes = {name: Node("IDLE+DRAIN", "ours") for name in ("n1", "n2")} | {"n3": Node()}
    cluster.trouble = {"n2": [fails()], "n3": [fails()]}
    try_all("n1", "n2")
    assert [" ".join(call.split()[1:5]) for call in changes(host) if call.startswith("scontrol")] == [
        f"create reservation ReservationName={OWN} Users=slurm",
        "update NodeName=n1,n2 State=UNDRAIN",
        "update NodeName=n2 State=DRAIN Reason=ours",
        f"delete ReservationName={OWN}",
    ]


def test_a_resumed_node_gets_time_to_answer(host, cluster):
    cluster.nodes = {"n1": Node("IDLE+DRAIN+NOT_RESPONDING", "ours")}
    try_all("n1")
    assert (host.clock.elapsed, cluster.knocks) == (20, [])


def test_the_module_sends_no_job_to_a_dead_slurmd(host, cluster):
    cluster.nodes["n3"] = Node("DOWN+NOT_RESPONDING", "gone")
    cluster.closed["n2"] = "refused"
    result = host.run_module(slurmwright_test_jobs, check_mode=True, nodes=["n1", "n2", "n3", "n4"])
    assert result["changed"] is False
    assert result["test_jobs"] == {
        "n1": {"status": "ran", "detail": "job"},
        "n2": {"status": "failed", "detail": "its slurmd does not answer: refused"},
        "n3": {"status": "not run", "detail": "it is out of service (gone)"},
        "n4": {"status": "failed", "detail": "the controller does not list it, or does not answer"},
    }
    assert [job["nodelist"] for job in cluster.jobs] == ["n1"]


def test_the_module_does_not_wait_for_a_stopped_controller(host, cluster):
    host.programs.script("systemctl show", "ActiveState=failed\n")
    assert host.run_module(slurmwright_test_jobs, nodes=["n1"])["test_jobs"]["n1"]["status"] == "failed"
    assert host.programs.ran("scontrol") == []


@pytest.mark.parametrize(
    ("node", "fault", "seconds"),
    [
        (
            Node("INVALID_REG", "Low"),
            "it registered with less than slurm.conf gives it: INVALID_REG (Low)",
            15,
        ),
        (Node("IDLE*"), "it has not registered, or does not answer: IDLE+NOT_RESPONDING", 40),
        (Node("UNKNOWN"), "it has not registered, or does not answer: UNKNOWN", 40),
        (Node(started="None"), "it has not registered, or does not answer: IDLE", 40),
        (
            Node(started="old"),
            "its slurmd did not take the new configuration, and still runs on the old one",
            40,
        ),
        *((Node(flag, started="None"), None, 0) for flag in ("FUTURE", "CLOUD", "POWERED_DOWN")),
    ],
)
def test_the_wait_for_a_node_to_register(host, cluster, node, fault, seconds):
    cluster.nodes |= {"n2": node, "n3": Node()}
    nodes, faults = registration.wait_for(["n1", "n2"], 40, ["n1", "n2"], {"n2": "old"})
    assert (list(nodes), faults, host.clock.elapsed) == (
        ["n1", "n2"],
        {"n2": fault} if fault else {},
        seconds,
    )
    assert cluster.knocks == [("n1", ("n1.example", 6818))]


def test_a_closed_port_is_tried_until_the_time_is_up(host, cluster):
    cluster.nodes["n2"].room += " Port=7000"
    cluster.closed["n2"] = "refused"
    assert registration.wait_for(["n2"], 1, ["n2"])[1] == {"n2": "its slurmd does not answer: refused"}
    assert cluster.knocks == [("n2", ("n2.example", 7000))] * 3


@pytest.mark.parametrize(
    ("other", "needed_for", "is_refused"),
    [("ALLOCATED", ["Prolog", "MpiDefault"], True), ("ALLOCATED", [], False), ("IDLE", ["Prolog"], False)],
)
def test_a_full_cluster_stops_a_change_that_needs_a_test_job(
    host, cluster, monkeypatch, other, needed_for, is_refused
):
    monkeypatch.setattr(slurm, "is_controller_running", lambda: True)
    monkeypatch.setattr(registration, "find_faults", lambda *_: {})
    full = "CPUAlloc=4 CPUEfctv=4 RealMemory=1000 AllocMem=0"
    cluster.nodes = {"n1": Node("ALLOCATED", room=full), "n2": Node(other, room=full)}
    result = host.run_module(slurmwright_test_jobs, nodes=["n1", "n2"], needed_for=needed_for)
    assert result["failed"] is is_refused
    assert ("A change of Prolog, MpiDefault could fail" in result.get("msg", "")) is is_refused


def test_a_cluster_is_not_full_when_only_the_sites_rules_keep_test_jobs_out():
    assert not test_jobs.is_cluster_full({"n1": test_jobs.TURNED_OFF})
