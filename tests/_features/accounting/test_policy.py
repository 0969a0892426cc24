"""sacctmgr's further keys, and limits that another one overrides."""

import pytest

from builders import cluster, plan, refusal, with_gpus
from slurmwright._features.accounting.limits import ALIASES, OF_ACCOUNT, OF_QOS


def planned(**variables):
    return plan("cluster", slurm_accounting=True, **variables)


def wanted(**variables):
    return planned(**variables)["change"]["rehearsal"]["associations"]["wanted"]


def for_ada(entry, **account):
    return {"slurm_accounts": {"lab": {"Users": {"ada": entry}, **account}}}


def test_each_short_form_leads_to_a_key():
    assert set(ALIASES.values()) <= {*OF_ACCOUNT, *OF_QOS}
    short = {"GrpCPUs": 4, "GrpMemory": "1G", "MaxNodesPU": 2, "GPUHours": 1.5, "MaxTRESPA": "gpu=1"}
    assert wanted(slurm_qos={"a": short})["qos"]["a"] == {
        **{"GrpTRES:cpu": "4", "GrpTRES:mem": "1024", "MaxTRESPerUser:node": "2"},
        **{"GrpTRESMins:gres/gpu": "90", "MaxTRESPerAccount:gres/gpu": "1"},
    }


def test_a_users_limits_lie_over_each_users_and_a_partitions_over_theirs():
    entry = {"MaxJobs": 2, "PerPartition": {"main": {"MaxWall": "5"}}}
    [account] = wanted(**for_ada(entry, EachUser={"MaxJobs": 1, "GrpJobs": 3}))["accounts"]
    own = {"MaxJobs": "2", "GrpJobs": "3"}
    assert account["users"] == {"ada": own, "ada/main": own | {"MaxWall": "5"}}
    assert wanted(**for_ada({"Partition": "main"}))["accounts"][0]["users"] == {"ada/main": {}}


def test_a_key_that_we_do_not_know_can_be_forced():
    assert wanted(slurm_qos={"a": {"NewKey": 3}}, slurm_force_keys=["NewKey"])["qos"]["a"] == {"NewKey": "3"}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (for_ada({"GPUHours": 1, "GrpTRESMins": {"gpu": 5}}), "both set GrpTRESMins:gres/gpu"),
        (for_ada({"Partition": ["mian"]}), "did you mean main"),
        (for_ada({"Partitions": {"main": {"MaxJobs": 1}}}), "use PerPartition"),
        (for_ada({"Temporary": {"MaxJobs": 1}}), "it has no end"),
        (for_ada({"Temporary": {"Until": "1.3.2027"}}), "is not a date"),
        (for_ada({"AdminLevel": "boss"}), "not a choice"),
        (for_ada({"Comment": "a"}) | {"version": "22.05"}, "Slurm 22.05 has no Comment"),
        (
            {
                "slurm_accounts": {
                    "a": {"Users": {"u": {"AdminLevel": "none"}}},
                    "b": {"Users": {"u": {"AdminLevel": "admin"}}},
                }
            },
            "one for all accounts",
        ),
        (
            for_ada({"Temporary": {"Until": "2027-03-01", "GPUHours": 9}})
            | {"slurm_config": {"AccountingStorageEnforce": "limits"}},
            "Slurm would end their jobs",
        ),
        (
            {"slurm_reservations": {"r": {"Users": "ada", "TRES": {"mem": "1G"}}}},
            "mem=1024 cannot be reserved",
        ),
    ],
)
def test_bad_policy_is_refused(variables, cause):
    assert cause in refusal(cluster, slurm_accounting=True, **variables)


GPU = {"gpu": 4}


@pytest.mark.parametrize(
    ("variables", "warning"),
    [
        (
            for_ada({"MaxJobs": 1}) | {"slurm_qos": {"normal": {"MaxJobsPerUser": 5}}},
            "Users.ada.MaxJobs: it does nothing, since MaxJobsPerUser of the QOS normal comes first",
        ),
        (for_ada({"GrpTRES": GPU}, GrpTRES={"gpu": 2}), "GrpTRES:gres/gpu of the account lab is lower"),
        (
            for_ada({"Temporary": {"Until": "2027-03-01", "GrpTRES": GPU}})
            | {"slurm_qos": {"normal": {"MaxTRESPerUser": {"gpu": 2}}}},
            "Temporary.GrpTRES:gres/gpu: it does nothing, since MaxTRESPerUser:gres/gpu of the QOS normal",
        ),
        (
            for_ada({}, MaxWall="120") | {"slurm_partitions": {"main": {"MaxTime": "60"}}},
            "the partition's MaxTime is lower",
        ),
        (
            {
                "slurm_qos": {"p": {"MaxTRES": GPU}, "normal": {"MaxTRES": GPU}},
                "slurm_partitions": {"main": {"QOS": "p"}},
            },
            "normal.MaxTRES:gres/gpu: it does nothing, since MaxTRES:gres/gpu of the partition's QOS p",
        ),
        (
            for_ada({}, MaxTRES=GPU)
            | {"slurm_qos": {"p": {"MaxTRES": GPU}}, "slurm_partitions": {"a": {}, "b": {"QOS": "p"}}},
            "does nothing for jobs of the QOS normal in b",
        ),
        (for_ada({"GPUHours": 5}), "a budget refills"),
    ],
)
def test_a_limit_that_holds_nobody_back_is_named(variables, warning):
    assert warning in planned(**variables)["warnings"]


@pytest.mark.parametrize(
    "variables",
    [
        for_ada({"MaxJobs": 9}, MaxJobs=1),
        for_ada({"GrpTRES": {"gpu": 2}}, GrpTRES=GPU),
        for_ada({}, MaxWall="60", QOS=["normal", "long"]) | {"slurm_qos": {"long": {"MaxWall": "600"}}},
        {
            "slurm_qos": {"p": {"MaxTRES": GPU}, "normal": {"MaxTRES": GPU, "Flags": "OverPartQOS"}},
            "slurm_partitions": {"main": {"QOS": "p"}},
        },
        {"slurm_qos": {"normal": {"GPUHours": 5, "Flags": ["NoDecay"]}}},
    ],
)
def test_a_limit_that_works_is_not(variables):
    assert planned(**variables)["warnings"] == ""


def test_a_reserved_gpu_takes_its_share_of_the_cpus_and_no_more():
    def reserving(tres, **options):
        probes = {"n1": with_gpus((0, "Tesla V100"), (1, "Tesla V100"))} | options
        made = plan(
            "cluster", probes, slurm_reservations={"r": {"Users": "ada", "Nodes": "n1", "TRES": tres}}
        )
        return made["change"]["rehearsal"]["reservations"]["wanted"]["r"]["TRES"]

    assert reserving({"gpu": 1}) == "cpu=20,gres/gpu=1"
    assert reserving("gres/gpu:v100=1,cpu=2") == "cpu=2,gres/gpu:v100=1"
    assert "its nodes have 2 of gres/gpu" in refusal(reserving, tres={"gpu": 3})


def test_qos_limits_that_override_the_closing_of_a_leavers_association_are_named():
    assert (
        "from a leaver too" in planned(slurm_qos={"normal": {"MaxSubmitPU": 5, "GrpSubmit": 50}})["warnings"]
    )
