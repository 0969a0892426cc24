import json

import pytest

LICENCES = {"Licenses": "matlab:2"}
ONLY_NORMAL = {"slurm_accounts": {"physics": {"Users": ["demo"], "QOS": ["normal"]}}}
NIGHTLY = {"Nodes": "ALL", "Users": "root", "StartTime": "2037-01-01T01:00", "Duration": "60"}


def left_behind(lab):
    return (
        lab.root("node0").output("ls /var/tmp | grep -c slurmwright-rehearsal; pgrep -cx slurmctld").split()
    )


@pytest.mark.parametrize(
    ("options", "edit", "harm"),
    [
        ("", {"slurm_config": LICENCES | {"MaxJobCount": 1}}, "would end"),
        ("--time=120", {"slurm_partitions": {"main": {"MaxTime": "60"}}}, "PartitionTimeLimit"),
        ("--licenses=matlab", {"slurm_config": {}}, "Licenses from matlab:1 to none"),
        ("--constraint=fast", {"slurm_node": {}}, "waiting for ever"),
        ("--mem=3G", {"slurm_node": {"Features": "fast", "RealMemory": 2000}}, "waiting for ever"),
        ("--qos=long", ONLY_NORMAL, "InvalidQOS"),
        (
            "--qos=long --time=120",
            {"slurm_qos": {"long": {"MaxWall": "60"}}},
            "QOSMaxWallDurationPerJobLimit",
        ),
        ("--qos=long", {"slurm_qos": {"long": {"MaxWall": "60"}}}, "cut the time limit to 1:00:00"),
    ],
    ids=["MaxJobCount", "MaxTime", "licence", "feature", "memory", "qos", "qos-limit", "qos-cut"],
)
def test_an_edit_that_would_harm_a_waiting_job_is_refused(lab, queue, options, edit, harm):
    if "MaxJobCount" in str(edit) and lab.system == "debian12":
        pytest.skip("Slurm 22.05 keeps the jobs that are over the limit.")
    files, job = lab.live_files(), queue.add(options)
    run = lab.failure("site", **edit)
    assert f"{job} (demo, pending)" in run.text
    assert harm in run.text
    assert (run.changed_hosts, lab.live_files(), left_behind(lab)) == (set(), files, ["0", "1"])


def test_a_task_that_squeue_folds_into_its_array_counts_too(lab, user):
    array = user.output("sbatch --parsable --hold --array=1-9 --wrap true")
    user.output(f"scontrol update JobId={array}_3 Features=fast")
    run = lab.failure("site", slurm_node={})
    assert f"keep {array}_3 (demo, pending) waiting for ever" in run.text


def test_a_gpu_type_that_a_held_job_needs_stays(lab, user):
    job = user.submit("--hold --gres=gpu:v100:1", "true", "PENDING")
    run = lab.failure("site", slurm_gpus=[{"Type": "volta", "Count": 2}])
    assert f"{job} (demo, pending)" in run.text


@pytest.mark.parametrize("options", [["--tags=accounting"], ["--tags=accounting", "--check"]])
def test_accounts_are_rehearsed_by_themselves_too(lab, queue, options):
    job = queue.add("--qos=long")
    assert f"keep {job} (demo, pending) waiting for ever" in lab.failure("site", *options, **ONLY_NORMAL).text


def test_a_recurring_reservation_is_refused_for_the_jobs_that_fit_in_no_gap(lab, user, queue):
    endless, short = queue.add(), queue.add("--time=20:00:00")
    soon = NIGHTLY | {
        "StartTime": user.output("date --date='2 hours' +%FT%R"),
        "Flags": ["DAILY", "IGNORE_JOBS"],
    }
    run = lab.failure("site", "--tags=accounting", slurm_reservations={"nightly": soon})
    assert f"keep {endless} (demo, pending) waiting for ever" in run.text
    assert f"{short} (demo" not in run.text
    assert "nightly" not in user.output("scontrol show reservations")


def test_a_reservation_is_not_shortened_under_its_jobs(lab, user):
    def lasting(duration):
        return {"slurm_reservations": {"class": {"Nodes": "node2", "Users": "demo", "Duration": duration}}}

    lab.site("--tags=accounting", **lasting("5:00:00"))
    running = user.submit("--reservation=class --time=120")
    held = user.submit("--reservation=class --time=120 --hold", "true", "PENDING")
    short = user.submit("--reservation=class --time=5")
    text = lab.failure("site", "--tags=accounting", **lasting("0:30:00")).text
    assert f"before the time is up for {running} (demo, running), {held} (demo, pending)." in text
    assert f"{short} (demo" not in text
    lab.site("--tags=accounting", **lasting("3:00:00"))
    lab.site("--tags=accounting")


@pytest.mark.parametrize("option", ["--partition=nlp", "--reservation=deadline"])
def test_nobody_is_taken_out_of_a_group_that_their_waiting_job_needs(lab, option):
    def declared(*groups):
        return {
            "slurm_groups": {"nlp": {"gid": 3000}},
            "slurm_users": {"ada": {"uid": 2001, "groups": groups}, "bob": {"uid": 2002, "groups": ["nlp"]}},
            "slurm_accounts": {"physics": {"Users": ["demo", "ada"], "QOS": ["normal", "long"]}},
            "slurm_partitions": {"main": {"Default": True}, "nlp": {"AllowGroups": "nlp"}},
            "slurm_reservations": {"deadline": {"Nodes": "node2", "Groups": "nlp", "Flags": ["IGNORE_JOBS"]}},
        }

    lab.site(**declared("nlp"))
    ada = lab.session("ada")
    job = ada.submit(f"--hold --time=5 {option}", "true", "PENDING")
    run = lab.failure("site", **declared())
    assert f"{job} (ada, pending)" in run.text
    assert "nlp" in lab.root("node0").output("id ada")
    ada.output(f"scancel {job}")
    if "reservation" in option:
        assert "Take ada out of the group nlp." in lab.site(**declared()).text
        lab.site()


def test_jobs_that_slurm_shows_as_held_for_their_reservation_may_run_or_have_ended(lab, user):
    root = lab.root("node0")
    terms = "StartTime=now Duration=60 Nodes=node2 Groups=ours Flags=IGNORE_JOBS"
    root.output("groupadd --users demo ours")
    root.output(f"scontrol create reservation ReservationName=ours {terms}")
    ended = user.submit("--reservation=ours --time=20", "true", "COMPLETED")
    running = user.submit("--reservation=ours --time=20")
    try:
        # Slurm drops a reservation whose group has gone.
        root.output("groupdel ours && systemctl restart slurmctld")
        for job, state in {ended: "COMPLETED", running: "RUNNING"}.items():
            # Slurm 22.05 marks only waiting jobs so.
            shown = state if lab.system == "debian12" else "RESV_DEL_HOLD"
            user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", shown)
        assert f"{running} (demo" in lab.failure("rotate_munge_key", slurm_drain_timeout=1).text
        reports = [json.loads(user.output(f"job-report --json {job}"))["jobs"][0] for job in (ended, running)]
        assert [report["state"] for report in reports] == ["COMPLETED", "RUNNING"]
    finally:
        root.output(f"scancel {running}")


def test_a_partition_that_was_made_by_hand_is_not_dropped_under_its_job(lab, user):
    root = lab.root("node0")
    root.output("scontrol create PartitionName=extra Nodes=node2")
    job = user.submit("--partition=extra")
    assert (
        f"would end {job} (demo, running)"
        in lab.failure("site", slurm_config=LICENCES | {"KillWait": 9}).text
    )
    assert user.job_identity(job)[0] == "RUNNING"


def test_a_harmless_change_goes_through_with_every_kind_of_job_waiting(lab, user, queue):
    queue.add(f"--dependency=afterok:{queue.running} --licenses=matlab --qos=long --constraint=fast")
    queue.add("--exclude=node2 --time=120")
    array = user.output("sbatch --parsable --hold --array=1-500 --nodes=2 --wrap true")
    lab.root("node0").output(f"scontrol update JobId={array}_3 TimeLimit=5 Features=fast")
    user.output("sbatch --begin=tomorrow --gres=gpu:1 : --gres=gpu:1 --wrap true")
    once = NIGHTLY | {"Flags": ["IGNORE_JOBS"]}

    run = lab.site(
        slurm_config={"Licenses": "matlab:1", "KillWait": 11},
        slurm_qos={"long": {"Priority": 5}},
        slurm_reservations={"once": once},
    )

    assert "Jobs at risk: none." in run.text
    assert (
        user.output("scontrol show reservations | grep -o 'ReservationName=[^ ]*'") == "ReservationName=once"
    )
    lab.site()


def test_without_a_rehearsal_nothing_goes_live(lab, queue):
    files = lab.live_files()
    with lab.planted("node0", "chmod -x /usr/bin/hostname", "chmod +x /usr/bin/hostname"):
        run = lab.failure("site", slurm_config=LICENCES | {"KillWait": 13})
    assert "the change cannot be rehearsed" in run.text
    assert lab.live_files() == files
