"""The sacctmgr calls that carry out changes. A condition that is too wide would delete someone else."""

import pytest
from ansible.module_utils._slurmwright.accounting import write_associations
from ansible.module_utils._slurmwright.accounting.entities import Holdings
from ansible.module_utils._slurmwright.accounting.plan import Changes
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr


@pytest.fixture
def sacctmgr(host):
    host.programs.script("sacctmgr --immediate")
    return Sacctmgr("hpc", "6819", host.mkdir("/run/scratch"))


def calls(host):
    return [call.removeprefix("sacctmgr --immediate ") for call in host.programs.ran()]


def holdings(*entities, **default_accounts):
    return Holdings({entity: {} for entity in entities}, default_accounts)


def test_no_change_makes_no_call(host, sacctmgr):
    nothing, held = Changes({}, {}, {}, []), holdings("user/a/ada", "account/a", "qos/fast")
    write_associations.add(sacctmgr, nothing)
    write_associations.alter(sacctmgr, nothing, held)
    write_associations.remove(sacctmgr, nothing, held)
    assert calls(host) == []


def test_users_go_before_accounts_and_their_default_association_last(host, sacctmgr):
    gone = ["qos/fast", "qos/slow", "account/a", "account/b", "user/a/ada", "user/a/ada/gpu", "user/b/ada"]
    write_associations.remove(
        sacctmgr, Changes({}, {}, {}, gone), holdings(*gone, "account/c", "user/c/bob", ada="a")
    )
    assert calls(host) == [
        "delete user where cluster=hpc account=b name=ada",
        "delete user where cluster=hpc partition=gpu account=a name=ada",
        "delete user where cluster=hpc account=a name=ada",
        "delete account where cluster=hpc name=a,b",
        "delete qos where name=fast,slow",
    ]


def test_users_share_a_call_only_if_it_matches_nobody_else(host, sacctmgr):
    gone = ["user/a/ada", "user/b/bob", "user/a/cy", "user/b/dee"]
    kept = ["user/b/cy", "user/c/ada", "user/a/eve"]
    write_associations.remove(sacctmgr, Changes({}, {}, {}, gone), holdings(*gone, *kept))
    assert calls(host) == [
        "delete user where cluster=hpc account=a,b name=ada,bob,dee",
        "delete user where cluster=hpc account=a name=cy",
    ]


def test_many_names_go_in_batches_and_each_once(host, sacctmgr):
    gone = [f"user/a/u{number}" for number in range(401)]
    write_associations.remove(sacctmgr, Changes({}, {}, {}, gone), holdings(*gone))
    batches = [call.partition("name=")[2].split(",") for call in calls(host)]
    assert list(map(len, batches)) == [200, 200, 1]
    assert [f"user/a/{name}" for batch in batches for name in batch] == gone


def test_limits_are_set_and_cleared_in_sacctmgrs_words_on_this_cluster_only(host, sacctmgr):
    altered = {
        "user/a/ada": {"MaxJobs": "", "QOS": ""},
        "user/a/bob": {"MaxJobs": "", "QOS": ""},
        "account/a": {"Description": "", "Parent": "b", "GrpTRES:cpu": "4", "GrpTRES:gres/gpu:a100": ""},
        "qos/fast": {"Description": "In a hurry", "PreemptMode": ""},
    }
    defaults = {"ada": "a", "bob": "a", "cy": "b"}
    write_associations.alter(sacctmgr, Changes({}, altered, defaults, []), holdings(*altered))
    assert calls(host) == [
        'modify qos where name=fast set Description="In a hurry"',
        "modify qos where name=fast set PreemptMode=cluster",
        'modify account where name=a set Description="a"',
        "modify account where cluster=hpc name=a set Parent=b",
        "modify account where cluster=hpc name=a set GrpTRES=cpu=4,gres/gpu:a100=-1",
        'modify user where cluster=hpc partition="" account=a name=ada,bob set MaxJobs=-1 QOS=',
        "modify user where cluster=hpc name=ada,bob set DefaultAccount=a",
        "modify user where cluster=hpc name=cy set DefaultAccount=b",
    ]


def test_new_entries_are_loaded_at_once_with_each_users_default_account_first(host, sacctmgr):
    added = {
        "qos/fast": {"Priority": "1"},
        "account/a": {"Parent": "root", "MaxWall": "60", "Description": "a: b"},
        "account/b": {"Parent": "a"},
        "user/a/ada": {"MaxJobs": "2"},
        "user/b/ada": {},
    }
    write_associations.add(sacctmgr, Changes(added, {}, {"ada": "b"}, []))
    assert calls(host) == ["add qos name=fast", "--quiet load file=/run/scratch/associations"]
    assert host.read("/run/scratch/associations").splitlines() == [
        "Cluster - 'hpc'",
        *("Parent - 'root'", "Account - 'a':MaxWallDurationPerJob='60'"),
        *("Parent - 'a'", "Account - 'b'"),
        *("Parent - 'b'", "User - 'ada'"),
        *("Parent - 'a'", "User - 'ada':MaxJobs='2'"),
    ]
