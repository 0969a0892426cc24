"""Settings that Slurm accepts, but that cannot work. The nodes have 40 CPUs, 60 GB and a GPU."""

import pytest

from builders import hardware, plan

ACCOUNTING = {"slurm_accounting": True}
START = {"StartTime": "2027-01-11T14:00"}


def warnings(**variables):
    probes = {name: {"hardware": hardware([(0, "Tesla V100")])} for name in ("n1", "n2")}
    return plan("cluster", probes, **variables)["warnings"]


def keys(**config):
    return {"slurm_config": config}


def partition(**own):
    return {"slurm_partitions": {"p": own}}


def reservation(**own):
    return {"slurm_reservations": {"r": {"Users": "root", "NodeCnt": 1} | own}}


def qos(**own):
    return ACCOUNTING | {"slurm_qos": {"q": own}}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (partition(DefMemPerGPU="61G"), "p.DefMemPerGPU: it is 62464 MB, but no node of p"),
        (partition(DefCpuPerGPU=41), "p.DefCPUPerGPU: it is 41 CPUs, but no node of p has over 40"),
        (keys(DefMemPerCPU="100G"), "slurm_config.DefMemPerCPU: it is 102400 MB"),
        (keys(DefMemPerNode="9G") | partition(MaxMemPerNode="8G"), "MaxMemPerNode is 8192 in p"),
        (partition(MinNodes=3), "there are 2 nodes"),
        (partition(MaxTime=0), "MaxTime: it is 0"),
        (partition(State="down"), "the default partition"),
        (partition(AllocNodes="login9"), "no host where users log in"),
        (partition(PriorityJobFactor=5), "Set PriorityWeightPartition"),
        (partition(AllowAccounts="lab"), "without the accounting database"),
        (partition(AllowGroups="visoin") | {"slurm_groups": {"vision": {"gid": 3000}}}, "mean vision?"),
        (partition(AllowQos="nromal") | ACCOUNTING, "Did you mean normal?"),
        (partition(QOS="q", DefaultTime="2:00:00") | qos(MaxWall="1:00:00"), "over the MaxWall of q"),
        (keys(PriorityWeightFairshare=10), "Set slurm_accounting: true"),
        (keys(PriorityType="priority/basic", PriorityWeightAge=10), "Set PriorityType"),
        (keys(JobCompLoc="/var/log/slurm/jobs"), "Set JobCompType"),
        (keys(HealthCheckProgram="/usr/sbin/nhc"), "Set HealthCheckInterval"),
        (keys(SuspendTime=600), "Set SuspendProgram"),
        (keys(MaxArraySize=100_000), "Raise MaxJobCount"),
        (keys(SlurmctldPort=6819) | ACCOUNTING, "only one daemon"),
        (keys(GresTypes="GPU"), "ignores the nodes' GPUs"),
        (keys(SrunPortRange="60001-60010"), "these 10 ports"),
        ({"slurm_files": {"job_submit.lua": __file__}}, "Set JobSubmitPlugins to lua"),
        ({"slurm_cgroup_config": {"AllowedRAMSpace": 0.95}}, "it is a percentage"),
        ({"slurm_node": {"CoreSpecCount": 20}}, "none of the 20 cores"),
        ({"slurm_gpus": [{"File": "/dev/nvidia0", "Cores": "0-39"}]}, "from 0 to 19"),
        (qos(MaxWall="30"), "no job can ask for it"),
        (qos(MaxWall="30") | keys(AccountingStorageEnforce="associations"), "it lacks limits"),
        (qos(MinTRES={"gpu": 2}, MaxTRESPerUser={"gpu": 1}), "more than MaxTRESPerUser"),
        (qos(Priority=5) | keys(PriorityType="priority/basic"), "slurm_qos: Priority has no effect"),
        (reservation(**START, Duration="2-00", Flags="daily"), "r.Duration: it ends the first turn"),
        (reservation(NodeCnt=3), "2 nodes to choose from"),
        (reservation(Features="ib"), "no node has ib"),
        (reservation(Licenses="matlab:2"), "matlab is not among"),
    ],
)
def test_named(variables, message):
    assert message in warnings(**variables)


@pytest.mark.parametrize(
    "variables",
    [
        {},
        ACCOUNTING,
        partition(DefMemPerGPU="59G", DefCpuPerGPU=40, MinNodes=2, AllocNodes="head", AllowAccounts="ALL"),
        keys(DefMemPerNode="100G") | partition(DefMemPerCPU="1G"),
        keys(SuspendTime="INFINITE", PriorityWeightFairshare=0, MaxArraySize=10_001),
        qos(Priority=5, MaxWall="30") | {"slurm_accounts": {"lab": {"QOS": "q", "Fairshare": 2}}},
        reservation(**START, EndTime="2027-01-11T17:00", Flags="weekly"),
    ],
)
def test_what_works_gets_no_warning(variables):
    assert warnings(**variables) == ""
