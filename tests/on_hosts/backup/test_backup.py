"""The backup program: what an archive holds, and which archives it deletes."""

import fcntl
import hashlib
import json
import os
import sys
import tarfile
from pathlib import Path

import pytest

from hostkit import fails
from roles.backup.files import slurmwright_backup

STATE, RECORDS, FOLDER = "/var/spool/slurmctld", "/var/lib/slurmwright", "/var/backups/slurm/daily"
CONF = f"#ClusterName=old\nClusterName=hpc\nStateSaveLocation={STATE}\n"
WITH_DATABASE = CONF + "AccountingStorageType=accounting_storage/slurmdbd\n"
LOGIN = {"host": "localhost", "port": 3307, "user": "slurm", "password": "sesame", "loc": "slurm_acct_db"}
# Six seconds after the start, since it waits for slurmctld to save the latest jobs.
ROOT = "/dev/sda / ext4 rw\n"
NEW = "hpc-20270115T080006Z"


@pytest.fixture
def back_up(host, monkeypatch):
    host.write("/etc/slurm/slurm.conf", CONF)
    host.write("/etc/munge/munge.key", "key", 0o400, "munge")
    host.write(f"{RECORDS}/backup.json", json.dumps({"folder": FOLDER, "keep": 2}))
    for name in ("job_state", "node_state"):
        host.write(f"{STATE}/{name}", name, 0o600, "slurm")
    host.programs.script("slurmctld -V", "slurm-wlm is 24.11.5\n")
    host.programs.script("systemctl --quiet is-active slurmctld")
    host.programs.script("squeue --all -h --states=PENDING --Format=ArrayJobID:|,BatchFlag:|,SubmitTime:|")
    host.programs.script("scontrol requeue", fails("Invalid job id specified"))
    host.programs.script(
        "sha256sum --zero",
        lambda call: hashlib.sha256(Path(call.words[-1]).read_bytes()).hexdigest() + "  name",
    )
    host.write("/proc/self/mounts", ROOT)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["slurmwright-backup", *arguments])
        slurmwright_backup.main()

    return run


def status(host):
    return json.loads(host.read(f"{RECORDS}/backup-status.json"))


def unpack():
    with (
        Path(f"{FOLDER}/{NEW}.tar.gz").open("rb") as file,
        tarfile.open(fileobj=file, mode="r:gz") as archive,
    ):
        return {member.name: (archive.extractfile(member).read(), member.mode) for member in archive}


def test_an_archive_holds_what_a_new_controller_needs_and_no_password(host, back_up, capsys):
    host.write(f"{STATE}/hash.1/job.11/script", "#!/bin/sh", 0o700, "slurm")
    for name in ("assoc_usage", "job_state.old", "node_state.old", "resv_state.new", "replaced-1/job_state"):
        host.write(f"{STATE}/{name}", owner="slurm")
    for name in ("hosts.json", "last-good/slurm.conf", "undo.json"):
        host.write(f"{RECORDS}/{name}")
    for name in ("prolog.d/a", "slurmdbd.conf", "slurmdbd.conf.bak"):
        host.write(f"/etc/slurm/{name}")
    back_up()
    assert capsys.readouterr().out == f"{FOLDER}/{NEW}.tar.gz\n"
    held = unpack()
    assert list(held) == [
        *(
            "state/job_state",
            "state/node_state",
            "state/assoc_usage",
            "state/hash.1/job.11/script",
            "munge.key",
        ),
        *(
            "records/hosts.json",
            "records/last-good/slurm.conf",
            "etc/prolog.d/a",
            "etc/slurm.conf",
            "manifest.json",
        ),
    ]
    assert held["state/hash.1/job.11/script"] == (b"#!/bin/sh", 0o700)
    assert held["munge.key"] == (b"key", 0o400)
    manifest, mode = held.pop("manifest.json")
    assert mode == 0o600
    assert json.loads(manifest) == {
        "format": 1,
        "cluster": "hpc",
        "slurm": "24.11.5",
        "made_at": "2027-01-15 08:00:06 UTC",
        "files": {name: hashlib.sha256(content).hexdigest() for name, (content, _) in held.items()},
    }


def test_slurmctld_is_made_to_save_its_jobs_first(host, back_up):
    def save(_):
        host.write(f"{STATE}/job_state", "without the cancelled job", 0o600, "slurm")
        return fails("Invalid job id specified")

    host.programs.script("scontrol requeue 67108863", save)
    back_up()
    assert unpack()["state/job_state"][0] == b"without the cancelled job"


def test_only_root_can_read_it_and_no_draft_stays(host, back_up):
    host.write(f"{FOLDER}/.hpc.draft", "of a killed run")
    host.write(f"{FOLDER}/.dump-1", "of a killed run")
    back_up()
    assert list(host.files(FOLDER)) == [f"{NEW}.tar.gz"]
    assert host.access(f"{FOLDER}/{NEW}.tar.gz") == "root:root 600"


def test_the_state_is_read_as_slurm_so_a_link_there_reaches_no_secret(host, back_up):
    Path(STATE, "link").symlink_to(host.write("/etc/shadow", "secret", 0o600))
    with pytest.raises(SystemExit, match="Permission denied"):
        back_up()
    assert os.geteuid() == 0


def test_it_waits_for_a_queue_that_is_being_saved(host, back_up, monkeypatch):
    def sleep(seconds):
        host.clock.sleep(seconds)
        if host.clock.elapsed > 6.75:
            Path(STATE, "job_state").write_text("saved")

    Path(STATE, "job_state").unlink()
    monkeypatch.setattr("time.sleep", sleep)
    back_up()
    assert unpack()["state/job_state"][0] == b"saved"


def test_a_job_that_ends_meanwhile_costs_no_time(host, back_up, monkeypatch):
    files = [Path(STATE, name) for name in ("job_state", "hash.1/job.11/script", "node_state")]
    monkeypatch.setattr(slurmwright_backup, "_state_files", lambda _: files)
    back_up()
    assert [name for name in unpack() if name.startswith("state/")] == ["state/job_state", "state/node_state"]
    assert host.clock.elapsed == 6


@pytest.mark.parametrize(
    ("server", "options"), [("localhost", ""), ("db", "--port=3307 --ssl-verify-server-cert ")]
)
def test_the_database_is_dumped_after_the_state_with_no_password_in_sight(host, back_up, server, options):
    host.write("/etc/slurm/slurm.conf", WITH_DATABASE)
    host.write(f"{RECORDS}/database.json", json.dumps(LOGIN | {"host": server}))
    host.programs.script("mariadb-dump", "CREATE TABLE jobs;")
    back_up()
    dump = next(call for call in host.programs.calls if call.words[0] == "mariadb-dump")
    assert str(dump) == (
        f"mariadb-dump --no-defaults --host={server} --user=slurm {options}"
        "--single-transaction --no-tablespaces --hex-blob slurm_acct_db"
    )
    assert dump.env["MYSQL_PWD"] == "sesame"
    assert list(unpack().items())[2] == ("database.sql", (b"CREATE TABLE jobs;", 0o600))
    assert "records/database.json" not in unpack()


@pytest.mark.parametrize(
    ("path", "content"),
    [("/etc/slurm/slurm.conf", WITH_DATABASE), (f"{RECORDS}/database.json", json.dumps(LOGIN))],
)
def test_a_database_that_is_not_ours_or_not_in_use_is_left_out(host, back_up, path, content):
    host.write(path, content)
    back_up()
    assert "database.sql" not in unpack()


TIMED = [f"hpc-2026010{day}T000000Z-timer.tar.gz" for day in (1, 2, 3, 4)]
OTHERS = [
    "hpc-20250101T000000Z.tar.gz",
    "hpc-2-20250101T000000Z-timer.tar.gz",
    "hpc-keep-timer.tar.gz",
    "notes",
]


@pytest.fixture
def old_archives(host):
    for name in reversed(TIMED + OTHERS):
        host.write(f"{FOLDER}/{name}")


def test_the_timer_deletes_only_its_own_oldest_archives(host, back_up, old_archives):
    back_up("--timer")
    assert set(host.files(FOLDER)) == {*OTHERS, TIMED[-1], f"{NEW}-timer.tar.gz"}


def test_the_new_archive_stays_even_if_a_wrong_clock_dated_others_later(host, back_up):
    later = [name.replace("2026", "2036") for name in TIMED]
    for name in later:
        host.write(f"{FOLDER}/{name}")
    back_up("--timer")
    assert set(host.files(FOLDER)) == {later[-1], f"{NEW}-timer.tar.gz"}


def test_a_backup_by_hand_deletes_nothing(host, back_up, old_archives):
    back_up()
    assert set(host.files(FOLDER)) == {*OTHERS, *TIMED, f"{NEW}.tar.gz"}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda host: Path(STATE, "job_state").unlink(), f"{STATE}/job_state is missing"),
        (lambda host: Path(STATE, "node_state").unlink(), "node_state is missing"),
        (lambda host: host.write(f"{STATE}/resv_state.old", owner="slurm"), "resv_state is missing"),
        (lambda host: host.mkdir(f"{STATE}/hash.1", 0o700), "Permission denied"),
        (lambda host: host.programs.script("squeue", fails("timed out")), "squeue failed: timed out"),
        (
            lambda host: host.programs.script("squeue", "11|1|5|\n"),
            "lacks the script or the environment of job 11",
        ),
        (lambda host: host.programs.script("squeue", "11|1|1800000031|\n"), "has not saved job 11"),
        (
            lambda host: host.write("/etc/fstab", "nas:/b /var/backups nfs nofail"),
            "/var/backups is not mounted",
        ),
        (lambda host: host.write("/proc/self/mounts"), "findmnt failed"),
        (lambda host: Path("/etc/munge/munge.key").unlink(), "munge.key"),
        (
            lambda host: host.programs.script("mariadb-dump", fails("Access denied\n")),
            "no dump: Access denied",
        ),
        (lambda host: host.programs.script("slurmctld", fails()), "slurmctld"),
    ],
)
def test_a_failed_backup_leaves_no_archive_and_deletes_none(host, back_up, old_archives, fault, words):
    host.write("/etc/slurm/slurm.conf", WITH_DATABASE)
    host.write(f"{RECORDS}/database.json", json.dumps(LOGIN))
    host.programs.script("mariadb-dump")
    fault(host)
    with pytest.raises(SystemExit, match=f"No backup was made: .*{words}"):
        back_up("--timer")
    assert set(host.files(FOLDER)) == {*OTHERS, *TIMED}
    assert words in status(host)["failure"]


def test_a_large_dump_does_not_fill_the_system_disk(host, back_up):
    host.write("/etc/slurm/slurm.conf", WITH_DATABASE)
    host.write(f"{RECORDS}/database.json", json.dumps(LOGIN))
    host.programs.script("mariadb-dump", "x" * 10_000)
    host.disk.add_mount_point(FOLDER, total_size=100_000)
    host.disk.set_disk_usage(5_000)
    back_up()
    assert len(unpack()["database.sql"][0]) == 10_000


def test_two_backups_take_turns(host, back_up, monkeypatch):
    locks = []
    monkeypatch.setattr(fcntl, "flock", lambda file, how: locks.append((file.name, how, host.clock.elapsed)))
    back_up()
    assert locks == [(f"{RECORDS}/backup.json", fcntl.LOCK_EX, 0)]


def test_only_batch_jobs_that_wait_throughout_must_be_in_it(host, back_up):
    for name in ("script", "environment"):
        host.write(f"{STATE}/hash.1/job.11/{name}", owner="slurm")
    waiting = "11|1|1800000030|\n12|0|5|\n"
    host.programs.script("squeue", waiting + "13|1|5|\n", waiting + "14|1|5|\n")
    back_up()
    assert "state/hash.1/job.11/script" in unpack()


def test_a_stopped_controller_is_not_asked(host, back_up):
    host.programs.script("systemctl", fails())
    back_up()
    assert host.programs.ran("squeue") == []


def test_the_disk_that_the_folder_was_on_must_be_there(host, back_up):
    mounted = (
        ROOT + "/dev/sdb /var ext4 rw\nnas:/b /var/backups nfs rw\n/dev/sdc /var/backups-other ext4 rw\n"
    )
    host.write("/proc/self/mounts", mounted)
    back_up("--note-disk")
    assert (host.files(FOLDER), status(host)) == (
        {},
        {"format": 1, "folder": FOLDER, "disk": "/var/backups", "failure": None},
    )
    host.write("/proc/self/mounts", ROOT + "systemd-1 /var/backups autofs rw\n")
    with pytest.raises(SystemExit, match="/var/backups is not mounted"):
        back_up()
    assert not Path(FOLDER).exists()
    host.write("/proc/self/mounts", mounted)
    back_up()
    assert status(host)["failure"] is None


def test_another_folder_may_be_on_another_disk(host, back_up):
    host.write(
        f"{RECORDS}/backup-status.json", json.dumps({"folder": "/old", "disk": "/var", "failure": "full"})
    )
    back_up()
    assert status(host)["disk"] == "/"
