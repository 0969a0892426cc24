"""Values as people type them, and the faults that the inventory alone can show."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import hardware, lines, refusal
from slurmwright._base.faults import Refusal
from slurmwright._run.variables import VARIABLES

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA student@laptop"


@pytest.mark.parametrize(
    ("config", "line"),
    [
        ({"slurmdtimeout": " 600 "}, "SlurmdTimeout=600"),
        ({"DisableRootJobs": True}, "DisableRootJobs=YES"),
        ({"JobRequeue": False}, "JobRequeue=0"),
        ({"PreemptMode": False}, "PreemptMode=OFF"),
        ({"PreemptMode": ["off", "gang"]}, "PreemptMode=OFF,GANG"),
        ({"EnforcePartLimits": True}, "EnforcePartLimits=ALL"),
        ({"DefMemPerCPU": "1.5G"}, "DefMemPerCPU=1536"),
        ({"MaxMemPerNode": "64 GiB"}, "MaxMemPerNode=65536"),
        ({"PriorityMaxAge": 59}, "PriorityMaxAge=59"),
        ({"SchedulerParameters": "bf_continue, defer"}, "SchedulerParameters=bf_continue,defer"),
        ({"MailDomain": "example.org\n"}, "MailDomain=example.org"),
        ({"MailDomain": "a b#c\\"}, r'MailDomain="a b\#c\\"'),
        ({"ClusterName": "Lab"}, "ClusterName=lab"),
        ({"SlurmctldHost": "head(192.0.2.1)"}, "SlurmctldHost=head(192.0.2.1)"),
        (
            {"SlurmctldParameters": "idle_on_node_suspend"},
            "SlurmctldParameters=idle_on_node_suspend,enable_configless",
        ),
        ("{KillWait: 5, UsePAM: no}", "UsePAM=NO"),
    ],
)
def test_values_are_written_as_slurm_expects(config, line):
    assert line in lines(slurm_config=config)


@pytest.mark.parametrize(
    ("config", "gone"),
    [
        ({"mpidefault": None}, "MpiDefault"),
        ({"DefMemPerCPU": None}, "DefMemPerCPU"),
        ({"DefMemPerNode": "4G"}, "DefMemPerCPU"),
        ({"PropagateResourceLimits": "NONE"}, "PropagateResourceLimitsExcept"),
    ],
)
def test_defaults_give_way(config, gone):
    assert lines(start=gone, detected=hardware())
    assert not lines(start=gone, detected=hardware(), slurm_config=config)


@pytest.mark.parametrize("empty", [None, "", "  "])
def test_an_empty_variable_is_an_unset_one(empty):
    assert lines(**dict.fromkeys(VARIABLES, empty)) == lines()


def test_a_cluster_setting_may_be_given_on_some_hosts_only():
    assert "KillWait=5" in lines(hosts={"n2": {"slurm_config": {"KillWait": 5}}})


def test_a_forced_key_is_written_as_typed():
    assert "NewKey=YES" in lines(slurm_config={"NewKey": True}, slurm_force_keys="newkey")


def test_keys_follow_the_version():
    assert "CgroupAutomount=YES" in lines(
        "cgroup.conf", version="22.05", slurm_cgroup_config={"CgroupAutomount": 1}
    )
    assert "removed from Slurm in 23.11" in refusal(slurm_cgroup_config={"CgroupAutomount": 1})
    assert "Slurm 22.05 lacks this key" in refusal(version="22.05", slurm_config={"HashPlugin": "hash/k12"})


def test_partitions_take_groups_hostlists_and_all():
    partitions = {"a": {"Nodes": ["big", "n[1-2]"]}, "b": {"nodes": "n1, n4", "State": False}, "c": None}
    assert lines(
        start="Part",
        nodes=["n1", "n2", "n3", "n4"],
        groups={"big": ["n3", "head"]},
        slurm_partitions=partitions,
    ) == [
        "PartitionName=a Nodes=n[1-3] Default=YES",
        "PartitionName=b Nodes=n[1,4] State=DOWN",
        "PartitionName=c Nodes=n[1-4]",
    ]


def test_addresses_stay_paired_with_their_nodes():
    hosts = {
        f"n{n}": {"slurm_node": {"NodeAddr": f"192.0.2.{last}"}} for n, last in ((1, 20), (2, 10), (3, 11))
    }
    assert lines(start="NodeName", nodes=hosts, hosts=hosts) == [
        "NodeName=n[1-3] NodeAddr=192.0.2.[20,10-11]"
    ]


def test_a_dotted_controller_is_found_by_its_short_name():
    assert "SlurmctldHost=head(head.example.org)" in lines(groups={"slurm_controller": ["head.example.org"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slurm_partition": {}}, "did you mean slurm_partitions?"),
        ({"slurm_config": {"ConstrainCores": True}}, "Move it to slurm_cgroup_config"),
        ({"slurm_config": {"KillWait": 5, "killwait": 6}}, "given twice"),
        ({"slurm_config": {"KillWait": 70000}}, "from 0 to 65535"),
        ({"slurm_config": {"MailDomain": True}}, "boolean"),
        ({"slurm_config": {"MailDomain": 'a" Prolog="/x'}}, "double quote"),
        ({"slurm_config": {"MailDomain": "a\u2028b"}}, "line break"),
        ({"slurm_config": {"Include": "/x"}, "slurm_force_keys": ["Include"]}, "cannot be set here"),
        ({"slurm_config": {"A=1\nB": 1}, "slurm_force_keys": ["A=1\nB"]}, "slurm_force_keys"),
        ({"slurm_config": {"SlurmUser": "admin"}}, "only slurm or root"),
        ({"slurm_config": {"StateSaveLocation": None}}, "needs this folder"),
        ({"slurm_config": {"SlurmdLogFile": "/x {\n"}}, "plain absolute path"),
        ({"slurm_config": {"SelectType": "select/cons_res"}}, "select/cons_tres"),
        ({"slurm_config": {"SlurmctldHost": "other"}}, "not the first host in slurm_controller"),
        ({"slurm_config": {"SlurmctldPort": "high"}}, "not a port"),
        ({"slurm_config": {"DefMemPerCPU": 1, "DefMemPerNode": 1}}, "exclude each other"),
        ({"slurm_config": {"ClusterName": "a"}, "slurm_cluster_name": "b"}, "slurm_cluster_name is b"),
        ({"slurm_config": ["KillWait=5"]}, "not a mapping"),
        ({"hosts": {"n1": {"slurm_configless": True}, "n2": {"slurm_configless": False}}}, "whole cluster"),
        ({"slurm_configless": "maybe"}, "neither yes nor no"),
        ({"slurm_cluster_name": "my cluster"}, "not a cluster name"),
        ({"slurm_network": "192.0.2.1"}, "not an IPv4 network"),
        ({"slurm_time_servers": ["a;b"]}, "not a host name"),
        ({"slurm_node": {"RealMemory": "64.000"}}, "not an amount of memory"),
        ({"slurm_node": {"CPUs": 0}}, "cannot be 0"),
        ({"slurm_node": {"CPUs": 7, "Sockets": 2, "CoresPerSocket": 2, "ThreadsPerCore": 2}}, "CPUs (7)"),
        ({"slurm_node": {"Gres": "gpu:2"}}, "follow from slurm_gpus"),
        ({"slurm_node": {"NodeAddr": "192.0.2.9"}}, "(n[1-2]): these nodes share 192.0.2.9"),
        (
            {"slurm_partitions": {"a": {"Default": True}, "b": {"Default": "YES"}}},
            "a and b are each the Default",
        ),
        ({"slurm_partitions": {"a": {"MaxTime": 60}}}, "quotes"),
        ({"slurm_partitions": {"a": {"MaxTime": "2 days"}}}, "time format"),
        ({"slurm_partitions": {"a": {"MaxTime": "1-0", "DefaultTime": "25:00:00"}}}, "longer than MaxTime"),
        ({"slurm_partitions": {"a": {"Alternate": "b"}}}, "b is no partition"),
        ({"slurm_partitions": {"a": {"Nodes": "slurm_controller"}}}, "nor a group that holds one"),
        ({"slurm_partitions": {"a": {"Nodes": "n[1-99999999]"}}}, "65,536"),
        ({"slurm_partitions": {"default": {}}}, "defaults for the others"),
        ({"slurm_partitions": {"a b": {}}}, "not a partition name"),
        ({"slurm_partitions": {False: {}}}, "name in quotes"),
        ({"nodes": []}, "no compute node"),
        ({"groups": {"slurm_controller": []}}, "no controller"),
        ({"groups": {"slurm_logins": ["x"]}}, "did you mean slurm_login?"),
        ({"nodes": ["n1", "N1"]}, "letter case"),
        *(
            ({"nodes": [name]}, f"{name!r} cannot be")
            for name in ("ALL", "192.0.2.1", "n[1-2]", "a b", "n" * 65)
        ),
        ({"slurm_users": {"student": None}}, "it has no uid"),
        ({"slurm_users": {"-x": {"uid": 2001}}}, "not an account name"),
        ({"slurm_users": {"slurm": {"uid": 2001}}}, "system account"),
        ({"slurm_users": {"a": {"uid": 2001}, "b": {"uid": "2001"}}}, "a and b share the id 2001"),
        ({"slurm_users": {"a": {"uid": 2001, "ssh_key": KEY}}}, "did you mean ssh_keys?"),
        ({"slurm_users": {"a": {"uid": 2001, "ssh_keys": [KEY[:25]]}}}, "not an SSH public key"),
        ({"slurm_users": {"a": {"uid": 2001, "comment": "x:0:0"}}}, "colon"),
        ({"slurm_users": {"a": {"uid": 2001, "group": "lab"}}}, "lab is not a declared group"),
    ],
)
def test_refusals_name_the_cause(options, message):
    assert message in refusal(**options)


def test_all_faults_come_at_once_and_each_only_once():
    message = refusal(slurm_config={"Nope": 1}, slurm_node={"Sokets": 2}, slurm_network="x")
    assert message.startswith("Refused, for 3 faults:")
    assert "slurm_node.Sokets (n[1-2])" in message


def test_a_refused_munge_key_is_not_shown():
    message = refusal(slurm_munge_key="hunter2")
    assert "slurm_munge_key" in message
    assert "hunter2" not in message


words = st.sampled_from(
    ["Nodes", "File", "Count", "Type", "uid", "MaxTime", "CPUs", "Reason", "MailDomain", "ssh_keys"]
)
junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.text('a1[]-,/\n#\\" ²', max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words | st.integers(), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "variable", ["slurm_config", "slurm_node", "slurm_gpus", "slurm_partitions", "slurm_users"]
)
@given(value=junk)
def test_any_value_is_refused_or_stays_within_its_line(variable, value):
    starts = {line.partition("=")[0] for line in lines()} | {"MailDomain"}
    with contextlib.suppress(Refusal):
        assert {line.partition("=")[0] for line in lines(**{variable: value})} <= starts


def test_a_big_cluster_folds_into_few_lines():
    assert lines(start="NodeName", nodes=[f"n{n:04}" for n in range(5000)]) == ["NodeName=n[0000-4999]"]
