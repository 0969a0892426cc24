"""Moving, renaming and replacing slurmctld's saved state, with nothing thrown away."""

import os
import shutil
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import saved_state
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.system import Refused

from hostkit import HANGS, fails
from roles.preflight.library import slurmwright_check_shared_state

OLD, NEW = "/var/spool/old", "/shared/state"
QUEUE = {
    "node_state": "nodes",
    "job_state": "jobs",
    "hash.1/job.11/script": "script",
    "clustername": "hpc|77",
}


def save(host, folder, files):
    host.clock.sleep(1)
    host.mkdir(folder, owner="slurm")
    for name, content in files.items():
        host.mkdir(Path(folder, name).parent, owner="slurm")
        host.write(f"{folder}/{name}", content, 0o600, "slurm")


def carry(source=OLD, target=NEW, name="hpc"):
    before, after = {"folder": source, "cluster_name": "hpc"}, {"folder": target, "cluster_name": name}
    saved_state.carry(before, after)


def in_use_and_aside(host, folder):
    files = host.files(folder)
    aside = {name.split("/", 1)[1]: files.pop(name) for name in list(files) if name.startswith("replaced-18")}
    return files, aside


def test_the_queue_is_copied_to_a_new_folder_and_the_old_one_stays(host):
    litter = {"replaced-1/job_state": "older", "lost+found/1": ""}
    save(host, OLD, litter | QUEUE)
    save(host, NEW, {})
    carry()
    assert (host.files(OLD), host.files(NEW)) == (litter | QUEUE, QUEUE)
    assert host.access(f"{NEW}/job_state") == "slurm:slurm 600"


def test_an_older_queue_in_the_new_folder_is_put_aside(host):
    stale = {"node_state": "stale", "job_state": "stale", "hash.1/job.1/script": "stale"}
    save(host, NEW, stale)
    save(host, OLD, QUEUE)
    carry()
    assert in_use_and_aside(host, NEW) == (QUEUE, stale)


def test_a_second_run_never_overwrites_the_queue_in_use(host):
    save(host, OLD, QUEUE)
    save(host, NEW, {})
    carry()
    carry()
    assert host.files(NEW) == QUEUE
    save(host, NEW, {"node_state": "later", "job_state": "later"})
    carry()
    assert host.read(f"{NEW}/job_state") == "later"


def test_an_old_folder_with_no_state_carries_nothing(host):
    save(host, OLD, {"notes": ""})
    save(host, NEW, {})
    carry()
    assert host.files(NEW) == {}


@pytest.mark.parametrize("names", [["node_state", "resv_state"], ["resv_state", "node_state"]])
def test_a_copy_that_was_cut_short_is_made_again(host, monkeypatch, names):
    def copy_until_the_disk_is_full(source, target, copy=shutil.copy2):
        if source.name == "resv_state":
            raise OSError("No space left on device")
        copy(source, target)

    save(host, OLD, dict.fromkeys(names, "saved"))
    save(host, NEW, {})
    with monkeypatch.context() as patch:
        patch.setattr(saved_state.shutil, "copy2", copy_until_the_disk_is_full)
        with pytest.raises(Refused, match="No space left"):
            carry()
    carry()
    assert host.files(NEW) == host.files(OLD)


def test_the_new_folder_may_lie_in_the_old_one(host):
    save(host, f"{OLD}/inner/state", {})
    save(host, OLD, QUEUE)
    carry(target=f"{OLD}/inner/state")
    assert host.files(f"{OLD}/inner/state") == QUEUE


@pytest.mark.parametrize(("old", "new"), [("hpc", "gpu"), ("hpc\n", "gpu\n"), ("hpc|77", "gpu|77")])
def test_a_renamed_cluster_keeps_its_queue_and_its_id(host, old, new):
    save(host, OLD, QUEUE | {"clustername": old})
    carry(target=OLD, name="gpu")
    assert host.files(OLD) == QUEUE | {"clustername": new}


def test_a_folder_that_slurm_cannot_write_to_fails_with_a_fix(host):
    save(host, OLD, QUEUE)
    host.mkdir(NEW)
    with pytest.raises(Refused, match="Give the folder to slurm"):
        carry()
    assert os.geteuid() == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [({"clustername": "hpc|77"}, {"clustername": "hpc"}), ({"clustername": "hpc\n"},) * 2, ({}, {})],
)
def test_only_the_clusters_id_is_forgotten(host, before, after):
    save(host, OLD, before)
    saved_state.forget_cluster_id(Path(OLD))
    assert host.files(OLD) == after


@pytest.fixture
def unpacked(host):
    host.mkdir("/root/restore", 0o700)
    for name, content in QUEUE.items():
        host.write(f"/root/restore/{name}", content, 0o4700 if "script" in name else 0o600)
    return Path("/root/restore")


def test_a_restore_puts_the_present_state_aside(host, unpacked):
    present, litter = (
        {"job_state": "present", "hash.2/job.12/script": ""},
        {"replaced-0/a": "", "lost+found/1": ""},
    )
    save(host, OLD, present | litter)
    saved_state.replace(Path(OLD), unpacked)
    assert in_use_and_aside(host, OLD) == (QUEUE | litter, present)
    assert [host.access(path) for path in Path(OLD).glob("replaced-18*")] == ["slurm:slurm 700"]


def test_a_restore_makes_a_missing_folder_and_gives_it_all_to_slurm(host, unpacked):
    saved_state.replace(Path(NEW), unpacked)
    assert host.files(NEW) == QUEUE
    names = ("", "job_state", "hash.1", "hash.1/job.11", "hash.1/job.11/script")
    assert [host.access(Path(NEW, name)) for name in names] == [
        f"slurm:slurm {m}" for m in (755, 600, 700, 700, 700)
    ]


@pytest.mark.parametrize("folder", [NEW, f"{NEW}/not/made"])
def test_controllers_find_each_others_token_and_leave_nothing_behind(host, folder):
    def is_there(step, text="mine"):
        result = host.run_module(slurmwright_check_shared_state, step=step, folder=folder, text=text)
        assert result["changed"] is False
        return result["is_there"]

    save(host, NEW, QUEUE)
    assert [is_there("find"), is_there("leave"), is_there("find"), is_there("find", "other")] == [
        False,
        True,
        True,
        False,
    ]
    assert host.access(f"{NEW}/.slurmwright-token").startswith("slurm:")
    assert [is_there("remove"), is_there("remove")] == [False, False]
    assert host.files(NEW) == QUEUE


@pytest.mark.parametrize("options", [{}, {"step": "move"}])
def test_a_call_with_no_known_step_is_refused(host, options):
    assert "step" in host.run_module(slurmwright_check_shared_state, folder=NEW, **options)["msg"]


def test_a_folder_that_cannot_take_the_token_fails_with_a_fix(host):
    host.mkdir(NEW, 0o555, "slurm")
    assert (
        "Give the folder to slurm"
        in host.run_module(slurmwright_check_shared_state, step="leave", folder=NEW)["msg"]
    )


@pytest.fixture
def disks(host):
    """The real `test` and `cat`, with root squashed under /shared and a dead server under /dead."""

    def answer(call):
        first, second = call.words[-4], call.words[-1]
        assert call.words[-6:] == ["test", "-e", first, "-o", "-e", second]
        if first.startswith("/dead"):
            return HANGS
        may_look = call.words[0] == "setpriv" or not first.startswith("/shared")
        return "" if may_look and (Path(first).exists() or Path(second).exists()) else fails()

    host.programs.script("test", answer)
    host.programs.script("setpriv --reuid=slurm", answer)
    host.programs.script("cat --", lambda call: host.read(call.words[-1]))


@pytest.mark.parametrize(
    ("folder", "name", "is_held"),
    [
        (OLD, "job_state", True),
        (NEW, "job_state.old", True),
        (OLD, "node_state", False),
    ],
)
def test_a_queue_is_found_where_root_is_squashed(host, disks, folder, name, is_held):
    save(host, folder, {name: ""})
    assert saved_state.holds_queue(folder) is is_held


def test_the_live_queue_is_the_first_that_the_present_the_earlier_or_the_planned_files_name(host, disks):
    host.write(
        "/etc/slurm/slurm.conf", "#StateSaveLocation=/planned\ninclude own.conf\nStateSaveLocation=/present"
    )
    host.write("/etc/slurm/own.conf", "StateSaveLocation=/included # here")
    host.write("/var/lib/slurmwright/last-good/slurm.conf", ' statesavelocation = "/good"')
    journal.save({"files": {"slurm.conf": "StateSaveLocation=/before"}})
    folders = ["/present", "/before", "/good", "/included", "/planned"]
    queues = [host.write(f"{folder}/job_state") for folder in folders]
    for queue in queues:
        assert saved_state.live_folder("/planned") == str(queue.parent)
        queue.unlink()
    assert saved_state.live_folder("/planned") is None


def test_a_bare_host_has_no_live_queue(host):
    assert saved_state.live_folder(None) is None
