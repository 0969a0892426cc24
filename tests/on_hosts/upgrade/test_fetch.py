import pytest
from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.upgrade import database, fetch

from hostkit import Answer, fails

BASE = "slurm-wlm-basic-plugins"
WANTED = {"held": [BASE, "slurmd"], "others": [], "version": None, "replaces_debians": False, "plugins": []}
SOURCE = "/etc/apt/sources.list.d/slurmwright-slurm.sources"
UPGRADE = f"Inst {BASE} [24.11.5-4] (26.05.5-1 localhost [amd64])\nInst libnew (9 localhost [amd64])\n"


@pytest.fixture
def apt(host):
    for folder in ("/usr", "/var/cache", "/var/tmp", "/tmp", "/var/lib/slurmwright", "/var/lib/apt/lists"):
        host.mkdir(folder)
    host.write("/etc/apt/sources.list", "deb mirror")
    programs = host.programs
    programs.script("dpkg-query --show --showformat=${Package} ${V", f"{BASE} 24.11.5-4 hold ok installed\n")
    programs.script("dpkg-query --show --showformat=${Package} ${s", f"{BASE} slurm-wlm installed\n")
    for start in ("ps", "apt-get update", "apt-get download", "apt-cache madison", "unshare"):
        programs.script(start)
    programs.script("apt-get install --simulate", UPGRADE)
    return programs


def fetched(sources=(), **wanted):
    return fetch.fetch(WANTED | wanted, list(sources), is_controller=False)


def test_it_downloads_what_apt_would_install(apt):
    found = fetched()
    assert (found["version"], found["faults"]) == ("26.05.5-1", [])
    assert apt.ran("apt-get download") == [f"apt-get download {BASE}=26.05.5-1 libnew=9"]


def test_the_hosts_own_apt_is_left_as_it_is(host, apt):
    seen = {}
    apt.script(
        "apt-get update", lambda call: seen.update(host.files(call.env["APT_CONFIG"].rpartition("/")[0]))
    )
    key = "/etc/slurmwright/key.asc"
    fetched([{"path": SOURCE, "content": f"Signed-By: {key}"}, {"path": key, "content": "KEY"}])
    assert seen[SOURCE[1:]].startswith("Signed-By: /var/tmp/")
    assert (seen[key[1:]], seen["etc/apt/sources.list"]) == ("KEY", "deb mirror")
    assert (list(host.files("/etc")), host.files("/var/tmp")) == (["apt/sources.list"], {})


def test_a_host_that_is_up_to_date_downloads_nothing(apt):
    apt.script("apt-get install --simulate", "")
    assert (fetched()["installs"], apt.ran("apt-get download")) == ({}, [])


@pytest.mark.parametrize(
    ("command", "answer", "expected"),
    [
        ("apt-get update", fails("mirror is down"), "cannot be fetched: mirror is down"),
        ("apt-get install", Answer("The following packages have unmet x: libz", "E: no", 100), "libz E: no"),
        ("apt-get install", f"{UPGRADE}Remv mpich [4]\n", "the new Slurm would remove mpich"),
        ("unshare", fails("Incompatible plugin version"), "SPANK plugins of /etc/slurm/plugstack.conf"),
    ],
)
def test_what_stands_in_the_way_is_a_fault(host, apt, command, answer, expected):
    host.write("/etc/slurm/plugstack.conf", "required old.so")
    apt.script(command, answer)
    assert expected in fetched()["faults"][0][0]


def test_a_full_disk_is_a_fault_before_any_download(host, apt):
    host.disk.set_disk_usage(2**20)
    assert "the packages need 300 MB" in fetched()["faults"][0][0]
    assert apt.ran("apt-get") == []


def test_debians_packages_may_go_only_when_schedmds_replace_them(apt):
    apt.script("apt-get install", f"Remv {BASE} [24.11.5-4]\nInst slurm-smd (24.11.5-1.x localhost)\n")
    assert fetched()["faults"] != []
    assert fetched(held=["slurm-smd"], version="24.11.5-1.x", replaces_debians=True)["faults"] == []
    assert apt.ran("apt-get install")[-1].endswith(f" slurm-smd=24.11.5-1.x {BASE}-")


def test_steps_on_a_replaced_slurm_are_named(host, apt):
    apt.script("ps", " 10 slurmstepd: [7.batch]\n 11 slurmstepd: [8.0]\n 12 slurmstepd: [9.0]\n")
    for process, program in ((10, "slurmstepd (deleted)"), (11, "slurmstepd")):
        (host.mkdir(f"/proc/{process}") / "exe").symlink_to(f"/usr/sbin/{program}")
    assert fetched()["old_steps"] == ["7"]


def test_a_purge_of_replaced_packages_cannot_delete_the_queue(host):
    for name in ("slurmctld.list", "slurmctld.postrm", "other.postrm"):
        host.write(f"/var/lib/dpkg/info/{name}")
    host.programs.script("dpkg")
    debs.install(host.write("/new/a.deb").parent, ["slurmctld", "never-installed"])
    assert sorted(host.files("/var/lib/dpkg/info")) == ["other.postrm", "slurmctld.list"]
    assert [line.split()[-1] for line in host.programs.ran()] == ["slurmctld", "/new/a.deb"]


@pytest.mark.parametrize("after", [{"c_job_table": 8}, {}])
def test_a_conversion_that_loses_rows_is_a_failure(after):
    database._check_records({"c_job_table": 9}, {"c_job_table": 10})
    with pytest.raises(Refused, match="of c_job_table"):
        database._check_records({"c_job_table": 9}, after)
