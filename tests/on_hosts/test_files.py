"""Writing, putting away and removing files, and putting them back after a failed change."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import files, hand_edits, system
from ansible.module_utils._slurmwright.change import undo

from library import slurmwright_files

OURS, THEIRS = f"{system.MARKER}\nnew\n", "by hand\n"
KEPT = "/var/lib/slurmwright/replaced"
A, B, C = "/etc/slurm/a.conf", "/etc/slurm/b.conf", "/etc/slurm/c.conf"


def put(host, contents=None, **options):
    listed = [{"path": path, "content": content} for path, content in (contents or {}).items()]
    return host.run_module(slurmwright_files, files=listed, **options)


def test_files_get_their_mode_and_can_be_reached_whatever_the_umask(host):
    os.umask(0o077)
    result = put(host, {A: OURS, B: "#!/bin/sh\n"})
    assert (result["changed"], result["written"]) == (True, [A, B])
    assert host.files() == {A[1:]: OURS, B[1:]: "#!/bin/sh\n"}
    assert [host.access(path) for path in (A, B, "/etc/slurm")] == ["root:root 644", *["root:root 755"] * 2]
    assert put(host, {A: OURS, B: "#!/bin/sh\n"})["changed"] is False


def test_a_folder_that_exists_keeps_its_mode(host):
    host.mkdir("/etc/slurm", 0o700)
    put(host, {A: OURS})
    assert host.access("/etc/slurm") == "root:root 700"


@pytest.mark.parametrize(("mode", "uid", "gid"), [(0o666, 0, 0), (0o644, 901, 0), (0o644, 0, 901)])
def test_a_wrong_owner_or_mode_is_mended_without_a_write(host, mode, uid, gid):
    os.chown(host.write(A, OURS, mode), uid, gid)
    result = put(host, {A: OURS})
    assert (result["written"], result["diff"]) == ([], [{"prepared": f"reset the owner and mode of {A}"}])
    assert host.access(A) == "root:root 644"


def test_a_file_may_be_followed_by_one_of_the_hosts(host):
    host.write("/etc/own", "own\n")
    listed = [
        {"path": path, "content": OURS, "followed_by": own} for path, own in ((A, "/etc/own"), (B, "/none"))
    ]
    host.run_module(slurmwright_files, files=listed)
    assert (host.read(A), host.read(B)) == (OURS + "own\n", OURS)


def leave(host, **contents):
    """As a receipt has them after a run."""
    paths = {
        path: ["0o100644", 0, 0, False, hashlib.sha256(text.encode()).hexdigest()]
        for path, text in contents.items()
    }
    host.write(
        "/var/lib/slurmwright/receipts/role.json", json.dumps({"format": 1, "measured": {"paths": paths}})
    )


@pytest.mark.parametrize(
    ("old", "as_left", "is_kept"),
    [
        (THEIRS, {}, True),
        (f"{OURS}edit", {A: OURS}, True),
        (OURS, {B: OURS}, True),
        (OURS, {A: OURS}, False),
        ("", {}, False),
    ],
)
def test_a_private_copy_is_kept_of_what_an_admin_wrote(host, old, as_left, is_kept):
    host.write(A, old)
    leave(host, **as_left)
    put(host, {A: (new := "new")})
    assert host.read(A) == new
    copies = [(path.name[:23], path.read_text(), host.access(path)) for path in Path(KEPT).glob("*")]
    assert copies == ([("a.conf.20270115T080000Z", old, "root:root 600")] if is_kept else [])


@pytest.mark.parametrize(
    ("content", "is_ours"),
    [
        (OURS, True),
        (f"#!/bin/sh\n{OURS}", True),
        (THEIRS, False),
        (f"\n\n{OURS}", False),
        (f"# not {OURS}", False),
    ],
)
def test_no_content_removes_only_a_file_that_we_wrote(host, content, is_ours):
    host.write(A, content)
    assert put(host, {A: "", B: ""})["changed"] is is_ours
    assert host.files("/etc/slurm") == ({} if is_ours else {"a.conf": content})


def test_a_file_that_is_put_away_is_kept_and_one_of_ours_that_is_removed_is_not(host):
    leave(host, **{A: "a", B: "b"})
    host.write(A, "a")
    host.write(B, "b")
    put(host, put_away=[A, C], remove=[B, C])
    assert (host.files("/etc"), list(host.files(KEPT).values())) == ({}, ["a"])


def create(host, kind="folder", **options):
    return put(
        host, create_if_missing=[{"path": "/var/log/slurm", "type": kind, "owner": "slurm", **options}]
    )


@pytest.mark.parametrize(("kind", "access"), [("folder", "slurm:slurm 755"), ("file", "slurm:slurm 600")])
def test_what_is_missing_is_made_for_its_owner(host, kind, access):
    create(host, kind)
    assert (Path("/var/log/slurm").is_dir(), host.access("/var/log/slurm")) == (kind == "folder", access)


@pytest.mark.parametrize(
    ("owner", "is_empty", "is_claimed", "access"),
    [
        ("root", True, True, "slurm:slurm 755"),
        ("root", True, False, "root:root 700"),
        ("root", False, True, "root:root 700"),
        ("munge", True, True, "munge:munge 700"),
    ],
)
def test_of_folders_that_exist_only_an_empty_one_of_roots_is_claimed(
    host, owner, is_empty, is_claimed, access
):
    host.mkdir("/var/log/slurm", 0o700, owner)
    if not is_empty:
        host.write("/var/log/slurm/syslog")
    create(host, is_claimed=is_claimed)
    assert host.access("/var/log/slurm") == access


def test_check_mode_names_all_and_changes_nothing(host):
    for path in (A, B, C):
        host.write(path, THEIRS)
    host.write("/etc/open", OURS, 0o666)
    before, folder = host.files(), {"path": "/new", "type": "folder", "owner": "slurm"}
    options = {
        "put_away": [B],
        "remove": [C],
        "create_if_missing": [folder],
        "change": "1",
        "check_mode": True,
    }
    assert put(host, {A: OURS, "/etc/open": OURS}, **options)["diff"] == [
        {"before_header": A, "after_header": A, "before": THEIRS, "after": OURS},
        {"prepared": "reset the owner and mode of /etc/open"},
        {"prepared": "create /new"},
        {"prepared": f"put away {B}"},
        {"prepared": f"remove {C}"},
    ]
    assert (host.files(), host.access("/etc/open"), Path("/new").exists()) == (before, "root:root 666", False)


def test_a_full_disk_leaves_the_old_set_whole(host):
    host.write(A, "a")
    host.write(B, "b")
    host.disk.set_disk_usage(100)
    with pytest.raises(OSError, match="No space"):
        files.write_together({Path(A): "fits", Path(B): "does not" * 100})
    assert host.files("/etc/slurm") == {"a.conf": "a", "b.conf": "b"}


def test_a_file_is_on_its_own_disk_and_has_its_owner_before_it_gets_its_name(host, monkeypatch):
    host.disk.add_mount_point("/etc/munge")
    synced = []
    monkeypatch.setattr(
        files.os, "fsync", lambda handle: synced.append((os.fstat(handle).st_size, host.files("/etc")))
    )
    files.write_atomically(Path("/etc/munge/key"), b"key", 0o400, "munge")
    ((size, (draft,)),) = synced
    assert (size, draft[:19]) == (3, "munge/.slurmwright-")
    assert (host.files("/etc"), host.access("/etc/munge/key")) == ({"munge/key": "key"}, "munge:munge 400")


def test_a_record_is_read_back_and_does_not_depend_on_the_order_of_its_keys(host):
    files.write_record(Path(A), {"b": 1, "a": 2})
    files.write_record(Path(B), {"a": 2, "b": 1})
    assert system.read_json(Path(A)) == {"format": 1, "a": 2, "b": 1}
    assert (host.read(A), host.access(A)) == (host.read(B), "root:root 644")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("StoragePass=sesame Port=1", "StoragePass=(hidden) Port=1"),
        ('# password = "open sesame" here', "# password = (hidden) here"),
        ("JobCompLoc=http://ada:open@sesame@db/jobs", "JobCompLoc=http://ada:(hidden)@db/jobs"),
        ("caf\udce9", "caf?"),
    ],
)
def test_a_diff_shows_no_password(text, shown):
    assert files.diff_entry(A, text, text) == {
        "before_header": A,
        "after_header": A,
        "before": shown,
        "after": shown,
    }
    assert files.diff_entry(A, None, text)["before"] == ""


def test_a_failed_change_is_put_back_as_it_was_before_its_first_run(host):
    before = {"a.conf": THEIRS, "gone.conf": OURS, "away.sh": "#!/bin/sh\n", "same.conf": OURS}
    for name, content in before.items():
        host.write(f"/etc/slurm/{name}", content, files.mode_for(content))
    put(host, {A: "first", "/etc/slurm/gone.conf": "", "/etc/slurm/same.conf": OURS}, change="1")
    put(host, {A: "second", B: "new"}, put_away=["/etc/slurm/away.sh"], change="1")
    assert host.access("/var/lib/slurmwright/undo.json") == "root:root 600"
    assert sorted(undo.restore("1")) == [A, "/etc/slurm/away.sh", B, "/etc/slurm/gone.conf"]
    assert host.files("/etc/slurm") == before
    assert [host.access(path) for path in (A, "/etc/slurm/away.sh")] == ["root:root 644", "root:root 755"]
    assert undo.restore("1") == []


def test_a_change_that_was_kept_is_never_put_back(host):
    put(host, {A: "kept", B: "kept"}, change="1")
    assert undo.restore("2") == []
    put(host, {A: "failed"}, change="2")
    undo.restore("2")
    assert host.files("/etc/slurm") == {"a.conf": "kept", "b.conf": "kept"}


def test_a_record_of_the_first_release_is_put_back(host):
    host.write(A, "new")
    host.write(
        "/var/lib/slurmwright/undo.json", json.dumps({"format": 1, "change": "1", "files": {A: "old"}})
    )
    assert (undo.restore("1"), host.read(A), host.access(A)) == ([A], "old", "root:root 644")


def test_an_admins_file_comes_back_with_its_own_owner_and_mode(host):
    for path in (A, B):
        host.write(path, "ProfileInfluxDBPass=sesame\n", 0o600, "slurm")
    put(host, {A: OURS}, put_away=[B], change="1")
    put(host, {A: "second", C: OURS}, change="1")
    undo.restore("1")
    for path in (A, B):
        assert host.access(path) == "slurm:slurm 600"
    assert undo.restore("1") == []


def test_the_probe_names_the_edited_files_that_a_run_would_overwrite(host):
    paths = [
        A,
        B,
        C,
        "/etc/hosts",
        "/etc/logrotate.d/slurmd",
        "/opt/dead/script",
        "/var/lib/slurmwright/hosts.json",
    ]
    leave(host, **dict.fromkeys(paths, "as left"))
    for path in paths:
        host.write(path, {B: "as left", "/etc/hosts": "the site's"}.get(path, f"{system.MARKER}\nedited"))
    host.write(A, "with no marker")
    Path(C).unlink()
    assert hand_edits.edited_files(["/opt/dead"]) == ["/etc/logrotate.d/slurmd", A]


def test_a_private_file_is_for_root_and_slurm_and_in_no_diff(host):
    private = {A: "Pass=hunter2", B: "#!/bin/sh\nhunter2"}
    host.write(A, "old secret")
    result = put(host, private=private)
    assert (host.read(A), host.access(A), host.access(B)) == (
        "Pass=hunter2",
        "root:slurm 640",
        "root:slurm 750",
    )
    assert "secret" not in str(result)
    assert not put(host, private=private)["changed"]
    Path(A).chmod(0o644)
    assert put(host, private=private)["changed"]
    assert host.access(A) == "root:slurm 640"
    assert "hunter2" not in str(put(host, {B: "public now"}))


def test_what_a_roll_back_has_put_back_is_no_hand_edit(host):
    host.write(A, "old")
    put(host, {A: "new", B: "new"}, change="7")
    leave(host, **{A: "new", B: "new"})
    undo.restore("7")
    assert hand_edits.edited_files([]) == []


def test_a_hand_edit_is_kept_when_it_is_also_noted_for_a_roll_back(host):
    leave(host, **{A: "as left"})
    host.write(A, "edited")
    undo.remember("7", {A: "edited"})
    put(host, {A: "new"}, change="7")
    assert [path.read_text() for path in (system.STATE / "replaced").glob("*")] == ["edited"]


def test_our_own_code_takes_one_line_of_a_diff(host):
    files = [{"path": f"/usr/local/lib/x/{name}.py", "content": "code", "is_code": True} for name in "ab"]
    files.append({"path": "/etc/x.conf", "content": "setting"})
    setting, code = host.run_module(slurmwright_files, check_mode=True, files=files)["diff"]
    assert setting["after"] == "setting"
    assert code == {"prepared": "write Slurmwright's own code in /usr/local/lib/x"}
