"""What an admin gets who sets nothing: fair charges, closed nodes, private secrets and verified servers."""

from dataclasses import replace

import pytest

from builders import built, cluster, inventory, job, plan, probe, refusal
from slurmwright._base import passwords
from slurmwright._base.faults import Report
from slurmwright._cluster.run_options import Request
from slurmwright._cluster.survey import take_survey
from slurmwright._features.login.plan import access
from slurmwright._run.read_site import read_site

GPU_NODE = {"slurm_node": {"CPUs": 64, "RealMemory": 512 * 1024}, "slurm_gpus": [{"Count": 8}]}
CPU_NODE = {"slurm_node": {"CPUs": 64, "RealMemory": 128 * 1024}, "slurm_gpus": []}
PARTITIONS = {"all": {}, "gpu": {"Nodes": "n1"}, "cpu": {"Nodes": "n2"}}


def charges(partitions=PARTITIONS, **options):
    options = {"slurm_accounting": True, "hosts": {"n1": GPU_NODE, "n2": CPU_NODE}} | options
    made = cluster(slurm_partitions=partitions, **options)
    return made.settings.get("PriorityFlags"), [
        each.settings.get("TRESBillingWeights") for each in made.partitions
    ]


def test_a_job_is_charged_for_its_largest_share():
    assert charges() == (
        "MAX_TRES",
        ["CPU=1,Mem=0.2G,GRES/gpu=8", "CPU=1,Mem=0.125G,GRES/gpu=8", "CPU=1,Mem=0.5G"],
    )
    assert charges(slurm_accounting=False) == (None, [None] * 3)
    assert charges(slurm_config={"PriorityFlags": "NO_FAIR_TREE"})[0] == "NO_FAIR_TREE,MAX_TRES"


def test_weights_of_the_admins_own_keep_their_meaning_and_gpus_still_count_elsewhere():
    own = PARTITIONS | {"all": {"TRESBillingWeights": "CPU=2"}}
    assert charges(own) == (None, ["CPU=2", "CPU=1,GRES/gpu=8", None])


@pytest.mark.parametrize(
    ("options", "is_on"),
    [({}, True), ({"slurm_take_over": True}, False), ({"slurm_config": {"EnforcePartLimits": "NO"}}, False)],
)
def test_a_job_that_could_never_run_is_refused_unless_the_cluster_was_taken_over(options, is_on):
    made = plan("cluster", slurm_accounting=True, slurm_qos={"a": {}}, **options)
    assert ("EnforcePartLimits=ANY" in made["files"][0]["content"]) == is_on
    assert made["change"]["rehearsal"]["associations"]["wanted"]["denies_on_limit"] == is_on


@pytest.mark.parametrize(("given", "may_return"), [({}, True), ({"ReturnToService": 0}, False)])
def test_a_rebooted_node_returns_unless_the_admin_chose_otherwise(given, may_return):
    assert plan("cluster", slurm_config=given)["health"]["n1"]["may_return"] == may_return


@pytest.mark.parametrize(
    ("options", "side"),
    [
        ({}, "node"),
        ({"slurm_take_over": True}, None),
        ({"slurm_config": {"TaskPlugin": "task/affinity"}}, None),
    ],
)
def test_a_node_takes_no_login_without_a_job(options, side):
    made = plan(**options)
    assert made["hosts"]["n1"]["ssh_side"] == side
    assert ("any user can log in to any node" in made["warnings"]) == ("slurm_config" in options)


@pytest.mark.parametrize(
    ("before", "live", "now", "tags", "why"),
    [
        (False, {"jobs": job(1, nodes="n1")}, None, ["all"], "jobs are running"),
        (False, {"jobs": job(1, "PENDING")}, None, ["all"], None),
        (False, {}, None, ["slurm"], "this run is only for a part of the cluster"),
        (False, {"jobs": job(1, nodes="n1")}, True, ["all"], None),
        (True, {"jobs": job(1, nodes="n1")}, None, ["slurm"], None),
        (False, {"files": {}}, None, ["slurm"], None),
    ],
)
def test_that_default_waits_for_the_jobs_of_an_older_cluster(before, live, now, tags, why):
    report, probes = Report(), built(live=live, slurm_ssh_adopt=before)
    site = read_site(inventory(slurm_ssh_adopt=now), None, report)
    results = {host: probe(host, number, probes[host]) for number, host in enumerate(site.members, 1)}
    assert (
        access.why_adoption_waits(*take_survey(site, Request(), results, set(results), report), tags) == why
    )


def test_only_whoever_runs_ansible_now_is_named_as_an_admin():
    operators = {"operators": {"deploy": ["deploy"], "boss": ["sudo"]}}
    assert plan(probes={"n1": operators}, slurm_admin_users="ada")["hosts"]["n1"]["admins"]["users"] == [
        "ada",
        "deploy",
    ]


@pytest.mark.parametrize(
    "given",
    [
        {"JobCompPass": "hunter2"},
        {"JobCompLoc": "https://a:hunter2@es.example.org"},
        {"AccountingStoragePass": "hunter2"},
    ],
)
def test_no_password_goes_into_slurm_conf(given):
    text = refusal(slurm_config=given)
    assert ("lets every user read slurm.conf" in text, "hunter2" in text) == (True, False)


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        *(
            (text, True)
            for text in (
                "ProfileInfluxDBPass=x1",
                "DB_PASS='x'",
                'local token = "x"',
                "password: x",
                "curl https://a:b@c/",
                "mysql --password=x db",
                "export MYSQL_PWD=x",
                'curl -H "Authorization: Bearer x1234567"',
                "curl -s \\\n -u svc:x https://a/",
                "mysql -u a -px db",
                "ipmitool -U ADMIN -P x power on",
                "ldapsearch -x -w 'x'",
                "sshpass -p x ssh a",
                "-----BEGIN OPENSSH PRIVATE KEY-----",
                "curl https://hooks.example.org/services/T0/B0/abcdefghijklmnop1234",
            )
        ),
        *(
            (text, False)
            for text in (
                "bypass=1",
                "token=$(cat /a)",
                'password="$1"',
                "local token = string.match(a)",
                "secret = nil",
                "TOKEN=/etc/token",
                "https://a:$PW@c/",
                "token == x",
                'curl -H "Authorization: Bearer $TOKEN" -u "svc:$PW"',
                'mysql -p"$PW" -p db; mkdir -p /a',
                "ldapsearch -x | grep -w ada",
                "ipmitool -E -U ADMIN",
                "OLD_PWD=$PWD",
                "# see https://example.org/docs/a-page-with-a-long-name",
            )
        ),
    ],
)
def test_a_written_password_is_told_from_one_that_is_looked_up(text, is_secret):
    assert passwords.holds_password(f"#!/bin/sh\n{text}\n") == is_secret


@pytest.fixture
def files(tmp_path):
    def save(**texts):
        for name, text in texts.items():
            (tmp_path / name.replace("/", "-")).write_text(text)
        return {"slurm_files": {name: str(tmp_path / name.replace("/", "-")) for name in texts}}

    return save


def test_a_file_with_a_password_goes_only_where_it_is_needed_and_into_no_plan(files):
    given = files(
        **dict.fromkeys(["job_submit.lua", "start", "influx.conf"], "Pass=hunter2\n"),
        **{"acct_gather.conf": "Include /etc/slurm/influx.conf\n"},
    )
    options = given | {"groups": {"slurm_login": ["door"]}, "slurm_config": {"Prolog": "/etc/slurm/start"}}
    first, second = plan(**options), plan("cluster", **options)
    assert {host: [path[11:] for path in own["private_files"]] for host, own in first["hosts"].items()} == {
        **{"head": ["job_submit.lua", "influx.conf"], "door": []},
        **{node: ["start", "influx.conf"] for node in ("n1", "n2")},
    }
    assert "hunter2" not in str([first, second])
    assert second["change"]["rehearsal"]["new"]["acct_gather.conf"] == "\n"


@pytest.mark.parametrize(
    ("name", "config", "words"),
    [
        ("acct_gather.conf", {}, "Slurm copies it to each node"),
        ("included.conf", {}, "Slurm copies it to each node"),
        ("cli_filter.lua", {}, "users' own commands must read it"),
        ("plugstack.conf.d/a.conf", {}, "users' own commands must read it"),
        ("task", {"TaskProlog": "/etc/slurm/task"}, "users' own commands must read it"),
    ],
)
def test_a_secret_that_users_would_see_is_refused(files, name, config, words):
    assert words in refusal(
        slurm_config=config, **files(**{name: "Pass=hunter2", "mpi.conf": "include included.conf"})
    )


def test_a_vaulted_file_is_decrypted_and_its_change_is_seen(files):
    given = inventory(**files(notes="$ANSIBLE_VAULT;1.1;AES256\n6162"))
    first, second = (
        read_site(replace(given, decrypt=lambda _, text=text: text), None, Report()).files
        for text in ("a\r\n", "b")
    )
    assert (first.public, first.private) == ({}, {"/etc/slurm/notes": "a\n"})
    assert first.digest != second.digest


@pytest.mark.parametrize(
    ("config", "options", "tls", "parameters"),
    [
        (
            {},
            {},
            "--ssl-verify-server-cert --ssl-ca=/etc/ssl/certs/ca-certificates.crt",
            "SSL_CA=/etc/ssl/certs/ca-certificates.crt",
        ),
        (
            {"StorageParameters": "SSL_CA=/a,SSL_KEY=/b"},
            {},
            "--ssl-verify-server-cert --ssl-ca=/a --ssl-key=/b",
            "SSL_CA=/a,SSL_KEY=/b",
        ),
        ({}, {"slurm_database_tls": False}, "--skip-ssl-verify-server-cert", None),
        ({"StorageHost": "127.0.0.1"}, {}, "--skip-ssl-verify-server-cert", None),
    ],
)
def test_the_sites_database_server_is_verified(config, options, tls, parameters):
    own = {"slurm_dbd_config": {"StorageHost": "db.example.org"} | config, "slurm_database_password": "a"}
    made = plan(slurm_accounting=True, **own, **options)["database"]
    assert made["server"]["tls"] == tls
    assert (
        dict(line.split("=", 1) for line in made["config"].splitlines() if "=" in line).get(
            "StorageParameters"
        )
        == parameters
    )


def test_the_jobs_folders_may_not_be_on_a_file_server():
    probes = {"n2": {"software": {"shared_from": "nas:/x"}}}
    assert "slurm_local_scratch (n2): it lies on nas:/x" in refusal(
        plan, probes=probes, slurm_job_tmpdir=True
    )


@pytest.mark.parametrize(
    "inside",
    [
        {"slurm_backup_dir": "/scratch/b"},
        {"slurm_config": {"StateSaveLocation": "/scratch/slurm"}, "slurm_take_over": True},
    ],
)
def test_nothing_of_ours_may_lie_where_the_purge_works(inside):
    storage = {"slurm_storage": {"scratch": {"served_by": "head", "purge_days": 30}}}
    assert "whose purge would delete it" in refusal(**storage, **inside)
