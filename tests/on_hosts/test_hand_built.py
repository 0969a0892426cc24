"""Finding a build from source, its user, and what would trip its take-over."""

from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import hand_built, installation, location, saved_state
from ansible.module_utils._slurmwright.accounting.database import sites_login
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.system import Package, run

from hostkit import fails


def build(host, prefix, config):
    for program in ("bin/sinfo", "sbin/slurmd"):
        host.write(f"{prefix}/{program}")
    host.write(
        f"{prefix}/lib/slurm/libslurmfull.so", f"\0/run/slurm/conf/slurm.conf\0\0{config}/slurm.conf\0"
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/etc/systemd/system/slurmd.service", "ExecStart=/apps/s-23/sbin/slurmd -D\n"),
        ("/etc/profile.d/site.sh", "export PATH=/apps/s-23/bin:$PATH\n"),
    ],
)
def test_the_build_in_use_is_found_among_others(host, path, text):
    build(host, "/opt/slurm/24.05", "/opt/slurm/etc")
    assert location.find() == ("/opt/slurm/24.05", "/opt/slurm/etc")
    build(host, "/apps/s-23", "/apps/conf")
    host.write(path, text)
    assert location.find() == ("/apps/s-23", "/apps/conf")
    host.programs.script("sinfo", lambda call: call.env["PATH"])
    assert run("sinfo").startswith("/apps/s-23/sbin:/apps/s-23/bin:")


def test_once_packages_have_replaced_a_build_they_come_first(host):
    build(host, "/usr/local", "/usr/local/etc")
    host.write(location.RECORD, '{"format": 1, "prefix": "/usr", "config": "/etc/slurm"}')
    assert location.search_path() == ["/usr/sbin", "/usr/bin"]
    found = installation.probe_slurm({"slurm-smd": Package("25.05.1-1", True)}, [], is_controller=False)
    assert (found["has_left_source"], found["other_builds"][0]) == (True, "/usr/local/sbin/slurmd")


def test_a_build_tells_its_version_and_what_it_lacks(host):
    build(host, "/opt/slurm", "/opt/slurm/etc")
    host.programs.script("/opt/slurm/sbin/slurmd -V", "slurm 23.02.7\n")
    found = installation.probe_slurm({}, [], is_controller=False)
    assert (found["version"], found["packaging"]) == ("23.02.7", "source")
    assert {"slurmd", "slurmdbd"}.intersection(found["lacking_parts"]) == {"slurmdbd"}


@pytest.mark.parametrize(
    ("live", "last_good", "user"),
    [
        ("", "", "slurm"),
        ("SlurmctldHost=a\n#SlurmUser=slurm\n", "", "root"),
        ("slurmuser = slurm\n", "", "slurm"),
        ("SlurmUser=root\n", "SlurmUser=slurm\n", "root"),
        ("SlurmctldHost=a\n", "SlurmUser=slurm\n", "slurm"),
    ],
)
def test_the_slurm_user_is_the_live_one(host, live, last_good, user):
    host.write("/etc/slurm/slurm.conf", live)
    host.write("/var/lib/slurmwright/last-good/slurm.conf", last_good)
    assert slurm_user() == user


def test_a_restore_into_var_spool_leaves_other_programs_folders(host):
    host.write("/etc/slurm/slurm.conf", "SlurmUser=root\n")
    for path in ("/var/spool/cron/root", "/var/spool/hash.1/job.1/script", "/backup/job_state"):
        host.write(path)
    saved_state.replace(Path("/var/spool"), Path("/backup"))
    assert {path for path in host.files("/var/spool") if "replaced" not in path} == {"cron/root", "job_state"}


@pytest.mark.parametrize(("typed", "password"), [("a\\#b # old", "a#b"), ('"a b"', "a b")])
def test_the_sites_database_password_is_read_as_slurm_reads_it(host, typed, password):
    host.write("/etc/slurm/slurmdbd.conf", f"#StoragePass=no\nstoragepass = {typed}\nStorageUser=keeper\n")
    assert (sites_login()["user"], sites_login()["password"]) == ("keeper", password)


@pytest.mark.parametrize(
    ("command", "environment", "obstacle"),
    [
        ("slurmd -D -s --conf-server head -N n1 -vv", "", None),
        ("slurmd --systemd -M", "SLURMD_OPTIONS=-M", None),
        ("slurmd -f /etc/slurm/slurm.conf", "", None),
        ("slurmd -D -M", "", "slurmd.service passes -M"),
        ("slurmd -D -Z", "SLURMD_OPTIONS=-Z", "slurmd registers as a dynamic node"),
        ("slurmd -D", "SLURM_CONF=/srv/slurm.conf", "slurmd reads /srv/slurm.conf"),
    ],
)
def test_how_a_daemon_is_run_may_stand_in_the_way(host, command, environment, obstacle):
    host.programs.script("systemctl show", lambda call: "9" if call.words[-1] == "slurmd" else "0")
    host.programs.script("pgrep", fails())
    host.write("/proc/9/cmdline", command.replace(" ", "\0"))
    host.write("/proc/9/environ", environment)
    causes = [cause[: len(obstacle or cause)] for cause, _ in hand_built.probe({}, [])["obstacles"]]
    assert causes == ([obstacle] if obstacle else [])


@pytest.mark.parametrize(
    ("name", "has_begun", "parent", "is_refused"),
    [
        ("slurmd", True, 1, False),
        ("slurmd", False, 1, True),
        ("slurmd", True, 7, True),
        ("slurmctld", True, 1, True),
    ],
)
def test_only_a_slurmd_that_a_take_over_has_lost_may_run_outside_its_unit(
    host, name, has_begun, parent, is_refused
):
    def pgrep(call):
        return "" if call.words[-1] == name and (parent == 1 or "--parent=1" not in call.words) else fails()

    host.programs.script("systemctl show", "0")
    host.programs.script("pgrep", pgrep)
    if has_begun:
        host.write("/etc/systemd/system/slurmd.service.d/slurmwright-keeps-jobs.conf", "[Service]\n")
    causes = [cause for cause, _ in hand_built.probe({}, [])["obstacles"]]
    assert causes == ([f"{name} runs, but not as {name}.service"] if is_refused else [])


def test_a_private_file_gives_no_checksum_away(host):
    host.programs.script("systemctl show", "0")
    host.programs.script("pgrep", fails())
    host.write("/etc/slurm/prolog", "secret", mode=0o700)
    assert hand_built.probe({}, ["/etc/slurm/prolog", "/opt/none"])["files"] == {
        "/etc/slurm/prolog": {"sha256": None}
    }


def test_a_hosts_own_config_comes_without_its_passwords(host):
    host.programs.script("systemctl show", "0")
    host.programs.script("pgrep", fails())
    host.write("/etc/slurm/slurm.conf", "JobCompPass=hunter1\n")
    host.write("/etc/slurm/slurmdbd.conf", "# was hunter2\nstoragepass = a\\ hunter3\nPurgeJobAfter=1\n")
    config = hand_built.probe({}, [])["config"]
    assert "hunter" not in str(config)
    assert config["slurmdbd.conf"].split() == ["PurgeJobAfter=1"]
