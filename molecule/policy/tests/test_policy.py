import os
import subprocess

import pytest
import yaml

from accountkit import in_seconds, leave_queue, recipe, reconcile, refusal, show
from labkit import eventually
from slurmwright._features.accounting import limits

USERS = {"ada": {"uid": 2001, "groups": ["vision"]}, "bob": {"uid": 2002}}
TEXTS = {"Description": "some words", "Organization": "the faculty", "Comment": "a note", "QOS": "normal"}
TEXTS |= {"DefaultQOS": "normal", "Parent": "root", "Preempt": None, "PreemptMode": "within"}


@pytest.fixture
def is_old(lab):
    return "22.05" in lab.root("node0").output("sinfo --version")


@pytest.fixture
def people(lab):
    sessions = [lab.session(name) for name in USERS]
    yield sessions
    leave_queue(*sessions)


def every_key(fields, flags, is_old):
    """Less the short forms of TRES keys, which would set the same twice."""
    plain = [key for key in fields if list(limits.flatten({key: ""})) == [key]]
    entry = {key: TEXTS.get(key, "cpu=7,gpu=7" if "TRES" in key else "7") for key in plain} | {"Flags": flags}
    return {key: value for key, value in entry.items() if key in fields and not (is_old and key == "Comment")}


def test_every_key_is_set_is_read_back_and_is_cleared(lab, is_old):
    personal = {"AdminLevel": "operator", "WCKeys": ["one"], "DefaultWCKey": "two"}
    user = every_key(limits.OF_ASSOCIATION, None, is_old)
    full = {
        "slurm_qos": {"all": every_key(limits.OF_QOS, ["NoDecay"], is_old)},
        "slurm_accounts": {
            "root": {"MaxJobs": 50, "QOS": ["normal", "all"]},
            "lab": every_key(limits.OF_ACCOUNT, None if is_old else "UsersAreCoords", is_old)
            | {
                "Coordinators": ["bob"],
                "Users": {"ada": user | personal | {"PerPartition": {"Short": {"MaxJobs": 1}}}},
            },
        },
    }
    bare = {"slurm_qos": {"all": {}}, "slurm_accounts": {"lab": {"Users": ["ada"]}}}
    dump = "for what in qos assoc 'user withcoord' wckey; do sacctmgr -nP show $what; done"
    reconcile(lab, **bare)
    before = lab.root("node0").output(dump)
    assert "Add bob as a coordinator of lab." in reconcile(lab, **full).text
    assert show(lab, "user ada", "AdminLevel,DefaultWCKey") == ["Operator|two"]
    assert show(lab, "qos all", "LimitFactor,PreemptExemptTime,MinPrioThreshold") == ["7.000000|00:07:00|7"]
    assert reconcile(lab, **full).changed_hosts == set()
    assert "Remove AdminLevel=Operator of ada." in reconcile(lab, **bare).text
    assert lab.root("node0").output(dump) == before


def test_a_user_can_be_limited_in_a_partition_or_kept_to_one(lab, people):
    ada, bob = people
    reconcile(lab, slurm_accounts={"lab": {"Users": ["ada", "bob"]}})
    users = {"ada": {"PerPartition": {"Short": {"MaxWall": "5"}}}, "bob": {"Partition": ["Short"]}}
    reconcile(lab, slurm_accounts={"lab": {"Users": users}})
    assert "AssocMaxWallDurationPerJobLimit" in refusal(ada, "-p Short -t 10")
    ada.output("srun -p main -t 10 true")
    assert "AssocGrpSubmitJobsLimit" in refusal(bob, "-p main")
    bob.output("srun -p Short true")
    run = reconcile(lab, slurm_accounts={"lab": {"Users": users}})
    assert (run.changed_hosts, "kept until" in run.text) == (set(), False)


def test_a_raised_cap_ends_by_itself_and_spares_the_running_job(lab, people):
    ada = people[0]
    raised = {"Until": in_seconds(lab, 75), "GrpTRES": {"gpu": 2}, "QOS": ["deadline"]}
    accounts = {"lab": {"EachUser": {"GrpTRES": {"gpu": 1}}, "Users": {"ada": {"Temporary": raised}}}}
    qos = {"deadline": {}}
    reconcile(lab, slurm_accounts=accounts, slurm_qos=qos)
    job, held = ada.submit("--gres=gpu:2"), ada.submit("--hold", "true", "PENDING")
    identity = ada.job_identity(job)
    eventually(lambda: show(lab, "assoc user=ada", "GrpTRES"), ["gres/gpu=1"], 150)
    assert "AssocGrpGRES" in refusal(ada, "--gres=gpu:2")
    assert ada.job_identity(job) == identity
    ada.wait_for(f"squeue --noheader --format=%q --jobs={held}", "normal")
    ada.output(f"scontrol release {held}")
    ada.wait_for(f"squeue --noheader --states=all --format=%T --jobs={held}", "COMPLETED")
    assert reconcile(lab, slurm_accounts=accounts, slurm_qos=qos).changed_hosts == set()


def test_a_limit_that_is_named_as_idle_does_nothing(lab, people):
    run = reconcile(
        lab,
        slurm_qos={"normal": {"MaxJobsPerUser": 2}},
        slurm_accounts={"lab": {"Users": {"ada": {"MaxJobs": 1}}}},
    )
    assert (
        "Users.ada.MaxJobs: it does nothing, since MaxJobsPerUser of the QOS normal comes first" in run.text
    )
    assert len({people[0].submit("") for _ in range(2)}) == 2


def test_someone_who_was_named_before_they_existed_can_submit(lab):
    accounts = {"lab": {"Users": ["ada", "bob", "late"]}}
    assert "knows no user late" in reconcile(lab, slurm_accounts=accounts).text
    lab.root("node0").output("useradd --uid 2009 late")
    reconcile(lab, slurm_accounts=accounts)
    lab.root("node0").output("runuser -u late -- sbatch --test-only --wrap true")


def test_one_gpu_is_reserved_and_the_guide_follows(lab, people, is_old):
    ada, bob = people
    variables = {"slurm_accounts": {"lab": {"Users": ["ada", "bob"], "MaxJobs": 9}}}
    variables["slurm_reservations"] = {"demo": {"Nodes": "node1", "TRES": {"gpu": 1}, "Users": ["ada"]}}
    if is_old:
        assert "only from 23.11 on" in lab.failure("site", **variables).text
        return
    reconcile(lab, **variables)
    assert "| demo | node1, gres/gpu=1 | users ada |" in (guide := ada.output("cluster-guide"))
    assert "| lab | MaxJobs=9 |" in guide
    bob.submit("--nodelist=node1 --gres=gpu:1 -t 5")
    bob.submit("--nodelist=node1 --gres=gpu:1 -t 5", state="PENDING")
    ada.submit("--reservation=demo --gres=gpu:1 -t 5")
    assert reconcile(lab, **variables).changed_hosts == set()
    leave_queue(ada, bob)
    variables["slurm_reservations"]["demo"]["TRES"] = {"gpu": 2}
    reconcile(lab, **variables)
    assert "gres/gpu=2" in ada.output("scontrol show reservation demo")


def test_owners_preempt_guests(lab, people):
    owner, guest = people
    lab.site(**recipe("Groups that own nodes"), slurm_allow_removals=True, slurm_default_account="default")
    lab.root("node0").output("sacctmgr -i add user bob account=default")
    assert "Invalid account" in refusal(guest, "--partition=vision")
    job = guest.submit("--nodelist=node1 --gres=gpu:2")
    owner.output("srun --partition=vision --gres=gpu:1 -t 1 true", 240)
    assert guest.job_identity(job)[::2] == ["PENDING", "1"]


def test_a_second_admin_runs_the_playbooks_from_their_own_clone(lab, tmp_path):
    def run(*command, folder=tmp_path):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ANSIBLE_")}
        return subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def play(clone, user, key):
        return run(
            "ansible-playbook", "site.yml", "--user", user, "--private-key", key, folder=tmp_path / clone
        )

    def commit(clone, **entry):
        variables = recipe("Groups that own nodes") | {
            "slurm_database_memory": "128M",
            "slurm_manage_login": True,
        }
        variables |= {"slurm_groups": {"vision": {"gid": 3000}}, "slurm_users": USERS | {"operator2": entry}}
        (tmp_path / clone / "group_vars/all.yml").write_text(yaml.safe_dump(variables))
        for words in (
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "Edit"],
        ):
            assert run("git", *words, folder=tmp_path / clone).returncode == 0

    run("ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", "key")
    run("slurmwright", "init", "first")
    run("git", "init", "first")
    hosts = yaml.safe_load((lab.folder / "inventory.yml").read_text())
    del hosts["all"]["vars"]["ansible_user"], hosts["all"]["vars"]["ansible_ssh_private_key_file"]
    (tmp_path / "first/inventory.yml").write_text(yaml.safe_dump(hosts))
    entry = {"uid": 2100, "ssh_keys": [(tmp_path / "key.pub").read_text()]}
    commit("first", **entry, admin=True)
    assert (
        "Give operator2 sudo on every host."
        in (done := play("first", "root", lab.folder / "id_ed25519")).stdout
    )
    assert done.returncode == 0, done.stdout[-3000:]
    run("git", "clone", "first", "second")
    commit("second", **entry, admin=True, comment="The second admin")
    assert (done := play("second", "operator2", tmp_path / "key")).returncode == 0, done.stdout[-3000:]
    assert "The second admin" in lab.root("node2").output("getent passwd operator2")
    assert "logged in as operator2: site.yml" in lab.root("node0").output("cat /var/log/slurmwright-runs.log")
    assert "which this clone is behind" in " ".join(
        play("first", "root", lab.folder / "id_ed25519").stdout.split()
    )
    commit("second", **entry)
    assert "would lose their login or their sudo" in " ".join(
        play("second", "operator2", tmp_path / "key").stdout.split()
    )
    assert play("second", "root", lab.folder / "id_ed25519").returncode == 0
    assert lab.session("operator2").run("sudo -n true").rc != 0
