"""Shared storage, from the inventory to the plan. The scenarios storage and vm carry it out."""

import runpy
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.storage import mounts
from ansible.module_utils._slurmwright.storage.mounts import Mount
from hypothesis import given
from hypothesis import strategies as st

from builders import built, inventory, job, plan, refusal
from slurmwright._base.faults import Report
from slurmwright._features.storage.settings import sites_own_mounts
from slurmwright._run.read_site import read_site

PROJECT = Path(__file__).parents[3]
HOME = {"home": {"served_by": "head"}}
EMPTY = {"source": None, "mount_point": "/", "type": "ext4", "is_in_sites_fstab": False, "obstacle": None}
DISK = {
    **{"mount_point": "/srv", "device": "/dev/sdb", "type": "ext4", "is_remote": False, "unmounted": None},
    **{"quotas": [], "why_it_stays": None, "has_sites_export": False},
}


def part(host, **options):
    return plan(**options)["hosts"][host]["storage"]


def seeing(path="/home", **seen):
    return {"storage": {"paths": {path: EMPTY | seen}}}


@pytest.mark.parametrize(
    ("storage", "message"),
    [
        ({"home": None}, "slurm_storage.home: it must say, once, where its files come from"),
        ({"home": {"served_by": "head", "source": "nas:/h"}}, "it must say, once"),
        ({"home": {"served_by": "haed"}}, "haed is no member.\n  Fix: did you mean head?"),
        ({"home": {"source": "nas/home"}}, "is not an NFS export"),
        ({"home": {"source": "nas:/a b"}}, "not a plain absolute path"),
        ({"home": {"source": "nas:/h", "options": "bg"}}, "bg would change how the boot waits"),
        ({"home": {"source": "nas:/h", "options": ["rw 0 0\n/dev/sda / ext4"]}}, "line break"),
        ({"home": {"source": "nas:/h", "user_quota": "1G"}}, "quotas are set on the server"),
        ({"home": {"served_by": "head", "user_quota": 50}}, "50 is not an amount of disk space"),
        ({"home": {"served_by": "head", "user_quota": {"inodes": 5}}}, "a quota has no field 'inodes'"),
        ({"home": {"served_by": "head", "user_quota": {"files": "1.000"}}}, "is not a number of files"),
        ({"home": {"served_by": "head", "folder": "/home/export"}}, "lie one inside the other"),
        ({"scrach": {"served_by": "head"}}, "did you mean scratch?"),
        ({"etc": {"served_by": "head"}}, "/etc belongs to the system"),
        ({"x": {"served_by": "head", "folder": "//"}}, "/ belongs to the system"),
        ({"x": {"served_by": "head", "path": "/data/../etc"}}, "holds .. or %"),
        ({"software": {"served_by": "head", "path": "/apps"}}, "the software is in /opt/software"),
        (HOME | {"x": {"source": "nas:/x", "path": "/home/"}}, "is at /home too"),
        (HOME | {"x": {"source": "nas:/x", "path": "/home/x"}}, "lie one inside the other"),
        (HOME | {"datasets": {"served_by": "head", "folder": "/home/d"}}, "either export would open"),
    ],
)
def test_a_faulty_entry_is_refused(storage, message):
    assert message in refusal(slurm_storage=storage)


@pytest.mark.parametrize(
    ("scratch", "others", "message"),
    [
        ({"kind": "home"}, {}, "only scratch is purged"),
        ({"kind": "project"}, {}, "only scratch is purged"),
        ({"path": "/"}, {}, "/ belongs to the system"),
        ({"path": "/root/"}, {}, "/root belongs to the system"),
        ({"path": "/home/."}, {}, "would reach into /home"),
        ({"folder": "/home/scratch"}, {}, "would reach into /home"),
        ({"path": "/opt"}, {}, "would reach into /opt/software"),
        ({"folder": "/srv"}, {"project": {"served_by": "head", "folder": "/srv/p"}}, "it overlaps project"),
        ({"folder": "/srv"}, {"work": {"source": "head:/srv/p"}}, "it overlaps work"),
        ({"purge_days": 0}, {}, "not a number of days"),
        ({"purge_days": True}, {}, "not a number of days"),
    ],
)
def test_the_purge_takes_no_target_but_scratch(scratch, others, message):
    entry = {"served_by": "head", "purge_days": 60} | scratch
    assert message in refusal(slurm_storage={"scratch": entry} | others)


def test_the_purge_is_off_until_asked_for():
    assert part("head", slurm_storage={"scratch": {"served_by": "head"}})["purges"] == []
    asked = {"Scratch": {"Served_By": "head", "purge_days": "60 days"}}
    assert [(p["folder"], p["days"]) for p in part("head", slurm_storage=asked)["purges"]] == [
        ("/scratch", 60)
    ]


def test_an_exception_keeps_the_limit_that_it_does_not_name():
    quotas = {
        "user_quota": {"space": "1.5 GB", "files": "0.5M"},
        "user_quota_for": {"ada": "2T", "bo": False},
    }
    assert part("head", slurm_storage={"home": HOME["home"] | quotas})["kept"][0]["quotas"]["user"] == {
        "default": {"megabytes": 1536, "files": 500_000},
        "by_name": {"ada": {"megabytes": 2 * 1024**2, "files": 500_000}, "bo": {"megabytes": 0, "files": 0}},
    }


def test_a_server_of_its_own_is_a_member_that_runs_no_daemon_and_installs_the_software():
    storage = {"software": {"served_by": "nas", "folder": "/srv/sw"}}
    made = plan(groups={"slurm_file_server": ["nas"]}, slurm_storage=storage)
    nas, node = made["hosts"]["nas"], made["hosts"]["n1"]
    assert [(m["source"], m["options"][0]) for m in nas["storage"]["mounts"]] == [("/srv/sw", "bind")]
    assert [m["source"] for m in node["storage"]["mounts"]] == [f"{nas['address']}:/srv/sw"]
    assert nas["packages"]["held"] == ["slurm-client", "slurm-wlm-basic-plugins"]
    assert made["software_installer"] == {"host": "nas", "may_change": True, "is_for_all": True}


def test_the_controllers_state_may_lie_on_what_the_run_will_mount():
    made = plan(
        groups={"slurm_controller": ["head", "spare"], "slurm_file_server": ["nas"]},
        slurm_storage={"state": {"served_by": "nas", "folder": "/srv/s"}},
        slurm_config={"StateSaveLocation": "/state/slurm"},
    )
    folders = made["hosts"]["nas"]["storage"]["served_folders"]
    assert [(each["path"], each["owner"]) for each in folders] == [
        ("/srv/s", "root"),
        ("/srv/s/slurm", "slurm"),
    ]
    assert made["shared_state"]["backups"] == []


def test_a_removed_node_loses_the_exports_unless_it_serves():
    for server, addresses in (("head", 2), ("n2", 3)):
        storage = {"home": {"served_by": server}}
        made = plan(probes=built(slurm_storage=storage), run=("remove_node", "n2"), slurm_storage=storage)
        assert len(made["addresses"]) == addresses


def test_a_node_that_serves_takes_part_when_another_is_added():
    storage = {"home": {"served_by": "n1"}}
    probes = built(slurm_storage=storage)
    made = plan(nodes=["n1", "n2", "n3"], probes=probes, run=("add_node", "n3"), slurm_storage=storage)
    assert [made["hosts"][node]["is_follower"] for node in ("n1", "n2")] == [False, True]


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        (seeing(obstacle="/home/a/x"), "(n1): a mount at /home would hide /home/a/x"),
        (seeing(source="/dev/sdb"), "/dev/sdb is mounted at /home"),
        (seeing(source="head:/home", is_in_sites_fstab=True), "a line of the site's own for /home"),
        ({"storage": {"silent": ["/home"]}}, "storage (n1): /home gives no answer"),
    ],
)
def test_a_mount_point_in_use_is_refused(probe, message):
    assert message in refusal(plan, probes={"n1": probe}, slurm_storage=HOME)


def test_a_dead_mount_that_the_run_does_not_need_is_only_named():
    dead = {"n1": {"storage": {"silent": ["/home"]}}}
    assert "/home gives no answer" in plan(probes=dead)["warnings"]
    assert "/home gives no answer" in refusal(plan, probes=dead, slurm_users={"ada": {"uid": 2000}})


def test_a_dead_server_can_be_replaced():
    dead = {"n1": {"storage": {"silent": ["/home"], "ours": {"/home": "old:/home"}}}}
    assert part("n1", probes=dead, slurm_storage=HOME)["withdrawn"] == ["/home"]


def test_a_new_mount_needs_its_server_in_the_run():
    storage = {"home": {"served_by": "n2"}}
    probes = built() | {"n1": seeing()}
    assert "Add n2 to --limit" in refusal(plan, probes=probes, outside=["n2"], slurm_storage=storage)


def test_nothing_is_taken_from_under_a_running_job():
    def probes(jobs):
        return built(live={"jobs": jobs}) | {"n1": {"storage": {"ours": {"/data": "nas:/data"}}}}

    assert "/data would be taken away from running jobs: 7" in refusal(
        plan, probes=probes(job(7, nodes="n1"))
    )
    assert part("n1", probes=probes(job(7, "PENDING")))["withdrawn"] == ["/data"]
    assert part("n1", probes=probes(job(7, nodes="n1")), slurm_allow_job_loss=True)["withdrawn"] == ["/data"]
    assert "slurmctld does not answer to say which" in refusal(plan, probes=probes(None), down=["n2"])


@pytest.mark.parametrize(
    ("disk", "message"),
    [
        ({"why_it_stays": "it is exported"}, "Unmount it, run tune2fs -O quota /dev/sdb, add usrquota"),
        ({"type": "zfs"}, "quotas need ext4 or XFS, and /srv is zfs"),
        ({"unmounted": "/srv"}, "an empty folder would be served"),
        ({}, "a and b are both on /srv, and a user has one quota for all of it"),
    ],
)
def test_a_disk_that_cannot_carry_the_quotas_is_refused(disk, message):
    storage = {name: {"served_by": "head", "folder": f"/srv/{name}", "user_quota": "1G"} for name in "ab"}
    probes = {"head": {"storage": {"folders": {f"/srv/{name}": DISK | disk for name in "ab"}}}}
    assert message in refusal(plan, probes=probes, slurm_storage=storage)


@given(st.text(st.sampled_from("/ab #\t\r\n\udce9"), max_size=60))
def test_our_block_leaves_the_rest_of_fstab_as_it_is(fstab):
    ours = [Mount("nas:/h", "/home", "nfs", ["hard", "nofail"])]
    written = mounts.with_our_lines(fstab, ours)
    assert list(mounts.our_lines(written).values()) == ours
    assert mounts.with_our_lines(written, ours) == written
    assert mounts.with_our_lines(written, []) in (fstab, fstab + "\n")


def test_only_files_are_in_a_mounts_way(tmp_path):
    (tmp_path / "home/lost+found").mkdir(parents=True)
    home = str(tmp_path / "home")
    assert mounts.obstacle(home, {}) is None
    assert mounts.obstacle(home, mounts.parse(f"a {home}/in ext4 rw")) == f"the mount {home}/in"
    (tmp_path / "link").symlink_to(home)
    assert "link" in mounts.obstacle(str(tmp_path / "link"), {})
    (tmp_path / "home/lost+found/.x").touch()
    assert mounts.obstacle(home, {}) == f"{home}/lost+found/.x"


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("UUID=1\t/srv/  xfs  noquota,noatime 0 2", "UUID=1\t/srv/  xfs  noatime,usrquota,grpquota 0 2"),
        ("/dev/b /srv ext4", "/dev/b /srv ext4 defaults,usrquota,grpquota"),
        ("/dev/b /srv ext4 usrquota\r", "/dev/b /srv ext4 usrquota,grpquota\r"),
    ],
)
def test_quota_options_go_into_the_disks_own_line(line, changed):
    module = runpy.run_path(str(PROJECT / "roles/file_server/library/slurmwright_enable_quotas.py"))
    others = "#/dev/a /srv ext4 rw\n/dev/c /srv/x ext4 rw 0 0\n"
    assert module["with_quota_options"](f"{others}{line}\n", "/srv") == f"{others}{changed}\n"


def test_a_missing_file_system_of_the_sites_own_is_still_waited_for():
    """maintain.yml goes on without it, since a reboot may be what it needs."""
    site = read_site(inventory(slurm_storage={"home": {"already_mounted": True}}), None, Report())
    missing = EMPTY | {"mount_point": None, "type": None}
    assert list(sites_own_mounts(site.storage, {"/home": missing})) == ["/home"]
