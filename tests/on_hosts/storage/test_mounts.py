"""Mounting and unmounting, with no file hidden and no line of the site's fstab touched."""

from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.storage import mounts

from hostkit import HANGS, fails
from library import slurmwright_mounts

TABLE = "/proc/self/mounts"
SITE = "# café\nUUID=1 / ext4 defaults 0 1\nother:/apps /apps nfs ro 0 0\n"
HOME = {"source": "nas:/home", "path": "/home", "type": "nfs", "options": ["hard", "nosuid"]}
DATA = {"source": "/srv/data", "path": "/data/lab", "type": "none", "options": ["bind"]}
HOME_LINE, DATA_LINE = "nas:/home /home nfs hard,nosuid 0 0\n", "/srv/data /data/lab none bind 0 0\n"
UMOUNT = "umount --no-canonicalize --internal-only"


def block(*lines):
    return f"# BEGIN Slurmwright\n{''.join(lines)}# END Slurmwright\n"


@pytest.fixture(autouse=True)
def kernel(host):
    def mount(call):
        assert Path(call.words[-1]).is_dir()
        host.write(TABLE, f"{host.read(TABLE)}{call.words[-2]} {call.words[-1]} {call.words[2]} rw 0 0\n")

    def unmount(call):
        rows = host.read(TABLE).splitlines(keepends=True)
        host.write(TABLE, "".join(row for row in rows if row.split()[1] != call.words[-1]))

    host.write(TABLE, SITE)
    host.write("/etc/fstab", SITE)
    host.programs.script("mount", mount)
    host.programs.script("umount", unmount)
    for command in ("systemctl daemon-reload", "stat --file-system /", "find "):
        host.programs.script(command)


@pytest.fixture
def mounted(host):
    host.write(TABLE, SITE + HOME_LINE + DATA_LINE)
    host.write("/etc/fstab", block(HOME_LINE, DATA_LINE) + SITE)


def test_it_mounts_and_then_adds_its_block(host):
    result = host.run_module(slurmwright_mounts, mounts=[HOME, DATA])
    assert (result["changed"], result["warnings"]) == (True, [])
    assert host.programs.ran() == [
        "mount -t nfs -o hard,nosuid,retry=0 nas:/home /home",
        "mount -t none -o bind /srv/data /data/lab",
        "systemctl daemon-reload",
    ]
    assert (host.read("/etc/fstab"), host.access("/etc/fstab")) == (
        SITE + block(HOME_LINE, DATA_LINE),
        "root:root 644",
    )
    assert host.run_module(slurmwright_mounts, mounts=[HOME, DATA])["changed"] is False
    assert len(host.programs.ran()) == 3


def test_a_linked_fstab_with_odd_bytes_and_no_last_newline_survives(host):
    Path("/etc/fstab").unlink()
    Path("/etc/fstab").symlink_to(host.write("/etc/real", b"# caf\xe9"))
    host.run_module(slurmwright_mounts, mounts=[HOME])
    assert Path("/etc/real").read_bytes() == b"# caf\xe9\n" + block(HOME_LINE).encode()


def test_a_host_may_have_no_fstab(host):
    Path("/etc/fstab").unlink()
    assert host.run_module(slurmwright_mounts, mounts=[])["changed"] is False
    host.run_module(slurmwright_mounts, mounts=[HOME])
    assert host.read("/etc/fstab") == block(HOME_LINE)


@pytest.mark.parametrize("answer", [fails("access denied"), HANGS])
def test_a_mount_that_fails_never_reaches_fstab(host, answer):
    host.programs.script("mount", answer)
    assert (
        "nas:/home could not be mounted at /home" in host.run_module(slurmwright_mounts, mounts=[HOME])["msg"]
    )
    assert host.read("/etc/fstab") == SITE


@pytest.mark.parametrize(
    ("prepare", "hidden"),
    [
        (
            lambda host: host.programs.script("find /data/lab ! -type d -print -quit", "/data/lab/a\n"),
            "/data/lab/a.",
        ),
        (lambda host: host.programs.script("find ", fails("denied")), "files that cannot be listed (denied)"),
        (lambda host: host.write(TABLE, "a /data/lab/inner ext4"), "the mount /data/lab/inner"),
        (
            lambda host: Path("/data").symlink_to(Path("/data").rename("/real")),
            "what the link /data leads to",
        ),
    ],
)
def test_nothing_is_mounted_over_what_it_would_hide(host, prepare, hidden):
    host.mkdir("/data/lab")
    prepare(host)
    assert f"would hide {hidden}" in host.run_module(slurmwright_mounts, mounts=[DATA])["msg"]
    assert host.programs.ran("mount") == []


def test_an_empty_folder_hides_nothing(host):
    host.mkdir("/data/lab/empty")
    assert not host.run_module(slurmwright_mounts, mounts=[DATA])["failed"]


def test_new_options_wait_for_the_next_mount(host, mounted):
    result = host.run_module(slurmwright_mounts, mounts=[HOME | {"options": ["ro"]}, DATA])
    assert ["/home" in warning for warning in result["warnings"]] == [True]
    assert host.programs.ran() == ["systemctl daemon-reload"]
    assert host.read("/etc/fstab") == block("nas:/home /home nfs ro 0 0\n", DATA_LINE) + SITE


def test_only_the_named_mounts_of_ours_are_released(host, mounted):
    host.run_module(slurmwright_mounts, release=["/home", "/apps"])
    assert host.programs.ran("umount") == [f"{UMOUNT} /home"]
    assert host.read("/etc/fstab") == block(DATA_LINE) + SITE


def test_all_means_all_of_ours_mounted_or_not(host, mounted):
    host.write(TABLE, SITE + DATA_LINE)
    host.run_module(slurmwright_mounts, release=["all"], lazily=True)
    assert host.programs.ran("umount") == [f"{UMOUNT} --lazy /data/lab"]
    assert host.read("/etc/fstab") == SITE


@pytest.mark.parametrize(
    ("answer", "option"),
    [(HANGS, "--lazy "), (fails("Stale file handle"), "--lazy "), (fails("Permission denied"), "")],
)
def test_only_a_dead_servers_mount_is_detached_unasked(host, mounted, answer, option):
    host.programs.script("stat --file-system /home", answer)
    host.run_module(slurmwright_mounts, release=["/home"])
    assert host.programs.ran("umount") == [f"{UMOUNT} {option}/home"]
    assert host.clock.elapsed <= 20


def test_a_mount_in_use_stays_with_its_line(host, mounted):
    host.programs.script("umount", fails("target is busy"))
    assert "target is busy" in host.run_module(slurmwright_mounts, release=["all"])["msg"]
    assert HOME_LINE in host.read("/etc/fstab")


def test_check_mode_only_names_the_steps(host, mounted):
    before = host.files()
    fstab, *steps = host.run_module(slurmwright_mounts, release=["/home"], check_mode=True)["diff"]
    assert (fstab["after_header"], fstab["before"]) == ("/etc/fstab", host.read("/etc/fstab"))
    assert (fstab["after"], steps) == (block(DATA_LINE) + SITE, [{"prepared": "unmount /home"}])
    result = host.run_module(slurmwright_mounts, mounts=[HOME | {"path": "/new"}], check_mode=True)
    assert result["diff"][1:] == [{"prepared": "mount /new"}]
    assert (host.files(), host.programs.ran()) == (before, [])


@pytest.mark.parametrize("options", [{}, {"mounts": [], "release": ["all"]}])
def test_a_call_that_is_not_clear_is_refused(host, mounted, options):
    assert host.run_module(slurmwright_mounts, **options)["failed"]


def test_tables_are_read_as_mount_reads_them():
    table = "#a /old ext4\nb none swap\nc /cut\nd /top ext4 rw\n"
    table += "e\\040f /my\\040disk/ xfs\ng /top fuse.sshfs ro,hard\n"
    assert mounts.parse(table) == {
        "/top": ("g", "/top", "fuse.sshfs", ["ro", "hard"]),
        "/my disk": ("e f", "/my disk", "xfs", ["defaults"]),
    }
    assert list(mounts.sites_lines(block(HOME_LINE) + SITE)) == ["/", "/apps"]
    kinds = ("lustre", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.sshfs", "fuse.lxcfs")
    assert [mounts.Mount("", "/", kind, []).is_remote for kind in kinds] == [True, True, True, True, False]


def test_a_folder_is_traced_to_its_mount_and_to_one_that_is_missing():
    table = mounts.parse(SITE)
    assert [mounts.holder(path, table).path for path in ("/apps", "/apps/a", "/apps2")] == [
        "/apps",
        "/apps",
        "/",
    ]
    assert mounts.holder("/a", {}) is None
    missing = [
        mounts.unmounted(folder, SITE + HOME_LINE, table) for folder in ("/home/a", "/home2", "/apps/a")
    ]
    assert missing == ["/home", None, None]


def test_what_is_mounted_is_named_as_the_inventory_would(host):
    table = mounts.parse("nas:/a/ /a nfs\nnas:/ /b nfs\n/dev/sda /bound ext4\n/dev/sda /other ext4")
    Path("/bound").symlink_to(host.mkdir("/srv/data"))
    host.mkdir("/other")
    found = [mounts.source_at(path, "/srv/data", table) for path in (*table, "/none")]
    assert found == ["nas:/a", "nas:/", "/srv/data", "/dev/sda", None]
    assert (
        mounts.source_at("/bound", "/missing", table) == mounts.source_at("/bound", None, table) == "/dev/sda"
    )


def test_a_mount_that_is_already_there_only_gets_its_line(host):
    host.write(TABLE, SITE + HOME_LINE)
    assert host.run_module(slurmwright_mounts, mounts=[HOME])["warnings"] == []
    assert (host.programs.ran("mount"), host.read("/etc/fstab")) == ([], SITE + block(HOME_LINE))
