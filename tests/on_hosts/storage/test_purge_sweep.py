"""What the purge lists and deletes, on real files. Its clock is put ahead, since files cannot be made old."""

import json
import os
import pwd
import sys
import time

import pytest

from roles.user_folders.files import slurmwright_purge as purge

DAY = 86400
DOES_READING_SHOW = purge._does_reading_show


class Scratch:
    def __init__(self, folder, patch, capsys):
        self.top, self.proc, self.mounted = folder / "scratch", folder / "proc", set()
        self._patch, self._capsys, self._start = patch, capsys, time.time()
        self.top.mkdir()
        self.proc.mkdir()
        for name, value in {
            "_SETTINGS": folder / "purge.json",
            "_LISTED": folder / "listed.json",
            "_PROC": self.proc,
        }.items():
            patch.setattr(purge, name, value)
        patch.setattr(purge, "_mount_points", lambda: self.mounted)
        patch.setattr(purge, "objection", lambda *_: None)
        patch.setattr(purge, "_does_reading_show", lambda _: True)

    def write(self, *names):
        for path in map(self.top.joinpath, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("data")
        return path

    def at(self, day):
        return self._start + day * DAY

    def night(self, day, *arguments, **settings):
        own = {"folder": str(self.top), "days": 30, "is_dry_run": False} | settings
        purge._SETTINGS.write_text(json.dumps({"format": 1, "purges": [own]}))
        self._patch.setattr(time, "time", lambda: self.at(day))
        self._patch.setattr(sys, "argv", ["slurmwright-purge", *arguments])
        return purge._main(), *self._capsys.readouterr()

    def sweep_twice(self):
        assert self.night(31) == self.night(38) == (0, "", "")

    @property
    def files(self):
        found = (path for path in self.top.rglob("*") if path.is_symlink() or not path.is_dir())
        return sorted(str(path.relative_to(self.top)) for path in found if path.parent.name != ".purge")

    @property
    def listed(self):
        return [line for path in self.top.glob(".purge/*") for line in path.read_text().splitlines()[1:]]


@pytest.fixture
def scratch(tmp_path, monkeypatch, capsys):
    return Scratch(tmp_path, monkeypatch, capsys)


def test_a_file_goes_only_after_a_week_on_its_owners_list(scratch):
    path = scratch.write("ada/deep/old")
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    scratch.night(29.9)
    assert scratch.listed == []
    for day in (500, 503, 506.9):
        assert scratch.night(day) == (0, "", "")
        assert scratch.listed == [f"{time.strftime('%Y-%m-%d', time.localtime(scratch.at(507)))} {path}"]
    own = scratch.top / ".purge" / pwd.getpwuid(os.getuid()).pw_name
    assert (own.stat().st_mode & 0o777, own.parent.stat().st_mode & 0o777) == (0o600, 0o755)
    assert (path.stat().st_atime_ns, path.stat().st_mtime_ns) == times
    scratch.night(507)
    assert (scratch.files, scratch.listed) == ([], [])


@pytest.mark.parametrize("use", ["read", "written", "moved"])
def test_a_listed_file_that_is_used_is_listed_anew_before_it_goes(scratch, use):
    path = scratch.write("ada/old")
    scratch.night(31)
    time.sleep(0.01)
    os.utime(path, (scratch.at(32 * (use == "read")), scratch.at(32 * (use == "written"))))
    scratch.night(38)
    assert (scratch.files, len(scratch.listed)) == (["ada/old"], use == "moved")


def test_listing_gives_a_new_change_time_so_that_clients_read_the_file_again(scratch):
    path = scratch.write("ada/old")
    before = path.stat().st_ctime_ns
    time.sleep(0.01)
    scratch.night(31)
    assert path.stat().st_ctime_ns > before


def test_a_file_that_was_just_unpacked_with_its_old_dates_stays(scratch):
    os.utime(scratch.write("ada/unpacked"), (0, 0))
    scratch.night(1)
    assert scratch.listed == []


def test_it_spares_what_is_on_top_sticky_a_backup_a_pipe_or_beyond_a_link_or_a_mount(scratch, tmp_path):
    kept = ["top", "ada/sticky", "ada/hpc-20270115T080006Z-timer.tar.gz", "ada/mount/far", "mount/far"]
    scratch.write("ada/old", "../home/thesis", *kept)
    (scratch.top / "ada/sticky").chmod(0o1644)
    os.mkfifo(scratch.top / "ada/pipe")
    for link in ("ada/home", "link"):
        (scratch.top / link).symlink_to(tmp_path / "home")
    scratch.mounted |= {f"{scratch.top}/ada/mount", f"{scratch.top}/mount"}
    scratch.sweep_twice()
    assert scratch.files == sorted([*kept, "ada/pipe", "link"])
    assert (tmp_path / "home/thesis").exists()


def test_it_spares_slurms_files(scratch, monkeypatch):
    scratch.write("state/job_state")
    monkeypatch.setattr(
        pwd, "getpwall", lambda: [pwd.struct_passwd(("slurm", "", os.getuid(), 0, "", "/", ""))]
    )
    scratch.sweep_twice()
    assert scratch.files == ["state/job_state"]


def test_it_spares_what_is_open_or_mapped_here_or_on_an_nfs_client(scratch):
    opened, mapped, remote, _ = (scratch.write(f"ada/{name}").stat().st_ino for name in "abcd")
    for name, text in {
        "7/fdinfo/3": f"pos:\t0\nino:\t{opened}\n",
        "7/maps": f"1000-2000 r--p 00000000 fe:00 {mapped} /a b\n",
        "fs/nfsd/clients/2/states": f'- 0x1: {{ type: open, superblock: "fd:10:{remote}", filename: "c" }}',
        "8/ended": "",
    }.items():
        scratch.write(f"../proc/{name}")
        (scratch.proc / name).write_text(text)
    scratch.sweep_twice()
    assert scratch.files == ["ada/a", "ada/b", "ada/c"]


def test_only_a_folder_that_is_empty_old_and_nobodys_working_folder_goes(scratch):
    for name in ("ada/empty", "ada/working", "bob"):
        (scratch.top / name).mkdir(parents=True)
    (scratch.proc / "7").mkdir()
    (scratch.proc / "7/cwd").symlink_to(scratch.top / "ada/working")
    for day, arguments, count in ((36.9, (), 3), (37.1, ["--dry-run"], 3), (37.1, (), 2)):
        scratch.night(day, *arguments)
        assert len([*scratch.top.glob("ada/*"), *scratch.top.glob("bob")]) == count


@pytest.mark.parametrize(("arguments", "settings"), [(["--dry-run"], {}), ([], {"is_dry_run": True})])
def test_a_dry_run_names_the_files_harmlessly_and_starts_no_notice(scratch, arguments, settings):
    path = scratch.write("ada/\x1b[2J")
    before = path.stat().st_ctime_ns
    assert scratch.night(31, *arguments, **settings) == (0, f"would delete {str(path)!a}\n", "")
    assert (path.stat().st_ctime_ns, scratch.listed) == (before, [])
    scratch.night(40)
    assert len(scratch.files) == 1


def test_where_reading_does_not_show_nothing_goes_and_the_notice_starts_anew(scratch, monkeypatch):
    scratch.write("ada/old")
    scratch.night(31)
    with monkeypatch.context() as patch:
        patch.setattr(purge, "_does_reading_show", lambda _: False)
        status, _, said = scratch.night(38)
    assert (status, "noatime" in said, scratch.listed) == (1, True, [])
    scratch.night(39)
    assert scratch.files == ["ada/old"]


@pytest.mark.parametrize("moves", [True, False])
def test_it_tries_whether_reading_moves_the_access_time(tmp_path, monkeypatch, moves):
    monkeypatch.setattr(type(tmp_path), "read_bytes", lambda path: moves and os.utime(path))
    assert (purge._does_reading_show(tmp_path), list(tmp_path.iterdir())) == (moves, [])


def test_that_is_tried_on_scratch_itself(scratch, monkeypatch):
    read = []
    monkeypatch.setattr(purge, "_does_reading_show", DOES_READING_SHOW)
    monkeypatch.setattr(type(scratch.top), "read_bytes", lambda path: read.append(path) or os.utime(path))
    assert scratch.night(31) == (0, "", "")
    assert [(path.parent, path.name[0]) for path in read] == [(scratch.top / ".purge", ".")]


def test_where_reading_never_showed_the_cause_is_named(scratch, monkeypatch):
    monkeypatch.setattr(purge, "_does_reading_show", lambda _: False)
    status, _, said = scratch.night(31)
    assert (status, "noatime" in said) == (1, True)


def test_listing_a_link_leaves_its_target_alone(scratch):
    target = scratch.write("ada/old", "../home/thesis")
    os.utime(target, (5, 5))
    (scratch.top / "ada/link").symlink_to(target)
    scratch.night(31)
    assert (len(scratch.listed), target.stat().st_mtime) == (2, 5)


@pytest.mark.parametrize("target", ["../../home", "../../home/thesis", "gone"])
def test_the_purge_itself_does_not_use_a_link(scratch, target):
    scratch.write("ada/old", "../home/thesis")
    link = scratch.top / "ada/link"
    link.symlink_to(target)
    os.utime(link, (5, 5), follow_symlinks=False)
    scratch.night(31)
    assert link.lstat().st_atime == 5


def test_an_owner_with_no_name_gets_a_list_by_number(scratch, monkeypatch):
    scratch.write("ada/old")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    scratch.night(31)
    assert [path.name for path in scratch.top.glob(".purge/*")] == [str(os.getuid())]


def test_the_record_of_listed_files_has_its_format(scratch):
    found = scratch.write("ada/old").stat()
    scratch.night(31)
    record = json.loads(purge._LISTED.read_text())
    assert (record["format"], list(record["folders"][str(scratch.top)])) == (1, [str(found.st_ino)])


@pytest.mark.parametrize("name", ["ada", "deep"])
@pytest.mark.parametrize("error", [PermissionError(13, "Denied"), FileNotFoundError(2, "Gone")])
def test_a_folder_that_cannot_be_opened_is_reported_unless_it_has_gone(scratch, monkeypatch, name, error):
    def open_or_fail(path, *arguments, real=os.open, **options):
        if str(path).endswith(name):
            raise error
        return real(path, *arguments, **options)

    scratch.write("ada/deep/old", "bob/old")
    monkeypatch.setattr(os, "open", open_or_fail)
    expected = (1, "", "[Errno 13] Denied\n") if error.errno == 13 else (0, "", "")
    assert (scratch.night(31), len(scratch.listed)) == (expected, 1)


@pytest.mark.parametrize("error", [ProcessLookupError, PermissionError])
def test_a_process_that_cannot_be_read_does_not_stop_it(scratch, monkeypatch, error):
    def fail(_):
        raise error

    scratch.write("ada/old", "../proc/7/maps")
    monkeypatch.setattr(type(scratch.proc), "read_bytes", fail)
    assert (scratch.night(31), len(scratch.listed)) == ((0, "", ""), 1)


def test_the_lists_go_into_no_folder_that_a_user_has_planted(scratch, tmp_path):
    (scratch.top / ".purge").symlink_to(scratch.write("ada/old").parent)
    status, _, said = scratch.night(31)
    assert (status, "is not root's own folder" in said, scratch.files) == (1, True, [".purge", "ada/old"])


def test_a_file_that_cannot_be_deleted_fails_the_run_but_not_the_others(scratch, monkeypatch):
    def unlink(name, real=os.unlink, **options):
        if name == "stuck":
            raise PermissionError(1, "Not permitted", "\x1b")
        real(name, **options)

    scratch.write("ada/stuck", "ada/old", "bob/old")
    scratch.night(31)
    monkeypatch.setattr(os, "unlink", unlink)
    status, _, said = scratch.night(38)
    assert (status, said.isascii() and said.strip().isprintable(), scratch.files) == (1, True, ["ada/stuck"])


def test_only_so_many_files_are_listed_at_a_time(scratch, monkeypatch):
    monkeypatch.setattr(purge, "_MOST_LISTED", 2)
    scratch.write("ada/a", "ada/b", "ada/c")
    scratch.night(31)
    assert len(scratch.listed) == 2
