import pytest

from labkit import eventually

SCRATCH = "/opt/software/scratch"
# Files cannot be made old, so the purge's clock is put ahead.
LATER = "NO_FAKE_STAT=1 faketime '+61 days' slurmwright-purge"
A_WEEK_AFTER = LATER.replace("61", "69")


def test_faults_are_refused_together_before_any_change(lab):
    lab.root("node1").write("/data/kept", "mine")
    storage = {
        "scratch": {"already_mounted": True, "path": "/var/cache"},
        "data": {"served_by": "node0", "kind": "datasets"},
        "work": {"served_by": "node0", "user_quota": "1G"},
    }
    run = lab.failure("site", slurm_storage=storage)
    assert (
        "already_mounted (node[0-2]): /var/cache is missing, or lies on the host's own system disk"
        in run.text
    )
    assert "slurm_storage.data (node1): a mount at /data would hide /data/kept" in run.text
    assert "slurm_storage.work (node0): quotas need ext4 or XFS" in run.text
    assert run.changed_hosts == set()


def test_check_mode_shows_exports_mounts_and_folders_and_makes_none(lab):
    storage = {"scratch": {"served_by": "node0", "folder": "/srv/s"}, "far": {"source": "node0:/export"}}
    run = lab.site("--check", "--diff", slurm_storage=storage)
    assert f"+{lab.members['node0']}:/srv/s /scratch nfs vers=4,rw,hard," in run.text
    assert "+/srv/s -rw,sync,root_squash" in run.text
    assert "make /scratch/alice" in run.text
    assert lab.root("node0").run("ls -d /srv/s /scratch /far /etc/exports.d").stdout == ""


def test_everyone_gets_their_folders_once(lab):
    lab.root("node0").output(f"mkdir {SCRATCH} /opt/software/project")
    lab.site()
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()
    shown = lab.session("alice").output(
        "srun sh -c 'stat -c \"%n %U %G %a\" ~ $SCRATCH $SCRATCH/../../project/*'"
    )
    assert [line.split("/")[-1] for line in shown.splitlines()] == [
        "alice alice alice 700",
        "alice alice alice 700",
        "users root users 2770",
        "vision root vision 2770",
    ]
    assert lab.log_in("demo").check_output("touch $SCRATCH/x && echo $SCRATCH") == f"{SCRATCH}/demo"
    report = lab.session("alice").output("srun diskusage_report").splitlines()
    assert [line.split()[:2] for line in report[1:]] == [
        [path, "everyone"] for path in ("/home", "/opt/software/project", SCRATCH)
    ]


@pytest.fixture
def keeper(lab):
    root = lab.root("node0")
    root.output("command -v faketime || apt-get install -y --no-install-recommends faketime")
    return root


def test_the_purge_follows_no_link_and_crosses_no_mount(lab, keeper):
    alice = lab.session("alice")
    alice.output("touch ~/thesis; cd $SCRATCH; mkdir in 'a b'; touch 'a b/old'; ln -s ~ home")
    alice.output("touch -d '+30 days' $SCRATCH/new")
    inside = f"{SCRATCH}/alice/in"
    keeper.write("/opt/software/project/vision/paper", "ours")
    with lab.planted("node0", f"mount --bind /opt/software/project {inside}", f"umount {inside}"):
        assert keeper.output("slurmwright-purge --dry-run") == ""
        assert sorted(keeper.output(f"{LATER} --dry-run").splitlines()) == [
            f"would delete {SCRATCH}/{name}" for name in ("alice/a b/old", "alice/home", "demo/x")
        ]
        keeper.output(LATER)
        assert f"{SCRATCH}/alice/a b/old" in alice.output(f"ls $SCRATCH/a*/old; cat {SCRATCH}/.purge/alice")
        assert alice.run(f"cat {SCRATCH}/.purge/demo").rc != 0
        keeper.output(A_WEEK_AFTER)
    assert keeper.output(f"cd {SCRATCH}; find . ! -type d") == "./alice/new"
    alice.output("ls ~/thesis /opt/software/project/vision/paper $SCRATCH/../demo -d")


def test_the_purge_spares_a_file_that_is_open_and_all_where_reading_does_not_show(lab, keeper):
    lab.session("alice").output("cd $SCRATCH; touch open unused")
    both = f"{LATER} && {A_WEEK_AFTER}"
    noatime = f"mount --bind {SCRATCH} {SCRATCH}; mount -o remount,bind,noatime {SCRATCH}"
    with lab.planted("node0", noatime, f"umount {SCRATCH}"):
        assert "does not move its access time" in keeper.run(both).stderr
    keeper.output(f"exec 3<{SCRATCH}/alice/open; {both}")
    assert keeper.output(f"cd {SCRATCH}/alice; find . -type f | sort | xargs") == "./new ./open"


@pytest.mark.parametrize("disguised", ["/home", "/home/alice", "/opt/software/project", "/"])
def test_the_purge_refuses_what_is_mounted_in_scratchs_place(lab, keeper, disguised):
    with lab.planted("node0", f"mount --bind {disguised} {SCRATCH}", f"umount {SCRATCH}"):
        refused = keeper.run(f"{LATER} --dry-run")
    assert (refused.rc, refused.stdout) == (1, "")
    assert f"{SCRATCH} is not purged: it holds" in refused.stderr


def test_slurmd_waits_for_a_missing_mount_and_the_node_is_drained_without_it(lab):
    node = lab.root("node1")
    away = "mkdir /mnt/h; mount --bind /home /mnt/h; umount -l /home"
    with lab.planted("node1", away, "mount --bind /mnt/h /home"):
        assert node.run("slurmwright-health --report").stdout.strip() == "/home is not mounted"
        assert node.run("systemctl restart slurmd; systemctl is-active slurmd").stdout.strip() == "inactive"
    eventually(lambda: node.run("systemctl is-active slurmd").stdout.strip(), "active")


def test_without_the_setting_the_timer_stops_and_every_file_stays(lab):
    lab.site(slurm_storage=None)
    assert lab.site(slurm_storage=None).changed_hosts == set()
    assert lab.root("node0").run("systemctl is-active slurmwright-purge.timer").stdout.strip() == "inactive"
    assert (
        lab.session("alice").output(f"echo ${{SCRATCH:-none}}; ls {SCRATCH}/alice/new").split()[0] == "none"
    )
