"""Paths that a run would make, own, fill or empty."""

import pytest

from builders import inventory, refusal
from slurmwright._base.faults import Report
from slurmwright._run.read_site import read_site

HOME = {"slurm_storage": {"home": {"served_by": "head"}}}
SCRATCH = {"slurm_storage": {"scratch": {"served_by": "head", "folder": "/export/s", "purge_days": 30}}}
ONE_HOST = {"nodes": ["head"]}


def keys(**config):
    return {"slurm_config": config}


def homes(**paths):
    return {"slurm_users": {name: {"uid": 2000 + n, "home": paths[name]} for n, name in enumerate(paths)}}


def files(*paths):
    return {"slurm_files": dict.fromkeys(paths, __file__)}


def dbd(**config):
    return {"slurm_accounting": True, "slurm_dbd_config": config}


def warnings(**variables):
    report = Report()
    read_site(inventory(**variables), None, report)
    report.raise_if_refused()
    return "\n".join(report.warnings)


@pytest.mark.parametrize("key", ["StateSaveLocation", "SlurmdSpoolDir", "SlurmctldLogFile", "SlurmdPidFile"])
@pytest.mark.parametrize(
    "path",
    [
        *("/", "//", "/.", "/etc", "/etc/shadow", "/usr/lib/x", "/var/", "/var//lib/.", "/var/run", "/home"),
        *(
            "/home/ada",
            "/tmp",
            "/dev/sda",
            "/root",
            "/var/lib/mysql",
            "/var/lib/slurmwright/x",
            "/srv/../etc",
        ),
    ],
)
def test_no_daemon_gets_a_place_of_the_system(key, path):
    assert f"slurm_config.{key}: " in refusal(**keys(**{key: path}))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (keys(SlurmdLogFile="/var/log/syslog"), "another program's file"),
        (keys(SlurmctldPidFile="/var/run/sshd.pid"), "another program's file"),
        (keys(SlurmdLogFile="/srv/logs/"), "is a folder"),
        (keys(SlurmdLogFile="/var/log/slurm"), "is a folder"),
        (keys(JobCompLoc="/etc/passwd"), "JobCompLoc: /etc/passwd belongs to the system"),
        (keys(StateSaveLocation="/run/slurm/state"), "would be lost"),
        (keys(StateSaveLocation="/srv/%h"), "does not fill in"),
        (keys(SlurmctldLogFile="/srv/a", SlurmctldPidFile="/srv/a"), "is also slurm_config.SlurmctldLogFile"),
        (keys(StateSaveLocation="/srv/a", SlurmdSpoolDir="/srv//a/") | ONE_HOST, "is also"),
        (keys(StateSaveLocation="/var/lib/slurm") | ONE_HOST, "lies inside slurm_config.StateSaveLocation"),
        (keys(StateSaveLocation="/opt/software/state"), "lies inside slurm_software_root"),
        (keys(StateSaveLocation="/scratch/state") | SCRATCH, "purge would delete it"),
        (keys(StateSaveLocation="/scratch") | SCRATCH, "purge would delete it"),
        (keys(StateSaveLocation="/export") | SCRATCH, "would lie inside /export"),
        (keys(SlurmdSpoolDir="/home/slurm/spool") | HOME, "all nodes would share it"),
        (dbd(LogFile="/var/log/slurm/slurmctld.log"), "is also slurm_config.SlurmctldLogFile"),
        (dbd(ArchiveDir="/etc"), "ArchiveDir: /etc belongs to the system"),
        ({"slurm_backup_dir": "/"}, "belongs to the system"),
        ({"slurm_backup_dir": "/tmp/backups"}, "would be lost"),
        ({"slurm_backup_dir": "/var/lib/slurm/slurmctld/old"}, "lies inside slurm_config.StateSaveLocation"),
        ({"slurm_backup_dir": "/export/s/backups"} | SCRATCH, "purge would delete it"),
        ({"slurm_backup_to": "/etc"}, "the machine that runs Ansible"),
        ({"slurm_doctor_json": "/tmp/../etc/passwd"}, "the machine that runs Ansible"),
        ({"slurm_software_root": "/var/log"}, "folder of the system"),
        ({"slurm_software_root": "/etc/software"}, "belongs to the system"),
        ({"slurm_job_tmpdir": True, "slurm_local_scratch": "/etc"}, "belongs to the system"),
        ({"slurm_job_tmpdir": True, "slurm_local_scratch": "/home"} | HOME, "each node's own disk"),
        ({"slurm_storage": {"a": {"source": "nas:/a", "path": "/var/lib/dpkg"}}}, "belongs to the system"),
        (homes(ada="/root"), "ada.home: /root belongs to the system"),
        (homes(ada="/home"), "folder of the system"),
        (homes(ada="/home/bob", bob=None), "is also slurm_users.ada.home"),
        (homes(ada="/var/lib/slurm"), "lies inside slurm_users.ada.home"),
        (homes(ada="/scratch/ada") | SCRATCH, "purge would delete it"),
        (files("/usr/local/sbin/slurmwright-health"), "Slurmwright writes this file"),
        (files("/usr/local/bin"), "it is a folder"),
        (files("/opt/a", "/opt/a/b"), "it is a folder"),
        (files("/opt/software"), "overlaps slurm_software_root"),
        (keys(StateSaveLocation="/opt/state") | files("/opt/state/job_state"), "overlaps slurm_config.State"),
        (keys(SlurmdSpoolDir="/") | {"slurm_take_over": True}, "folder of the system"),
    ],
)
def test_refused(variables, message):
    assert message in refusal(**variables)


@pytest.mark.parametrize(
    "variables",
    [
        ONE_HOST | dbd(ArchiveDir="/tmp") | homes(ada=None) | {"slurm_job_tmpdir": True},
        keys(StateSaveLocation="/home/.slurm-state", SlurmdSpoolDir="/home/slurm/%n") | HOME,
        keys(SlurmdLogFile="/dev/null", SlurmctldLogFile="/dev/null", SlurmdPidFile="/var/run/slurmd.pid"),
        keys(SlurmdSpoolDir="/var/spool/slurmd/", SlurmdLogFile="/var/spool/slurmd/log"),
        keys(StateSaveLocation="/srv/state") | {"slurm_backup_dir": "/srv"},
        {"slurm_job_tmpdir": True, "slurm_local_scratch": "/tmp", "slurm_backup_dir": "/root/backups"},
        files("topology.conf", "/usr/local/sbin/prolog", "/opt/software/modulefiles/own.lua"),
    ],
)
def test_usual_places_pass(variables):
    assert warnings(**variables) == ""


def test_one_path_on_different_hosts_works_for_now():
    assert "no controller is a node" in warnings(**keys(StateSaveLocation="/srv/a", SlurmdSpoolDir="/srv/a"))


def test_a_cluster_that_is_taken_over_keeps_slurms_default_folder():
    assert "when the queue is empty" in warnings(slurm_take_over=True, **keys(StateSaveLocation="/var/spool"))
