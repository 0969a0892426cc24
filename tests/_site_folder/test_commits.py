"""A run from a clone that lacks what the last run applied is refused."""

import subprocess
from dataclasses import asdict

import pytest

from slurmwright._base.faults import Report
from slurmwright._site_folder.commits import check_clone


class Clone:
    def __init__(self, folder):
        self.folder = folder

    def git(self, *words):
        who = ["-c", "user.name=Admin", "-c", "user.email=admin@example.org"]
        subprocess.run(["git", "-C", self.folder, *who, *words], check=True, capture_output=True)

    def commit(self, name, *options):
        (self.folder / name).write_text(name)
        self.git("add", ".")
        self.git("commit", "-m", name, *options)

    def applied(self):
        return asdict(check_clone(self.folder / "inventory.yml", None, False, Report()))

    def fault(self, applied, may_go_back=False):
        check_clone(self.folder / "inventory.yml", applied, may_go_back, report := Report())
        return str(report.refusal()) if report.has_faults else ""


@pytest.fixture
def clones(tmp_path):
    first, second = Clone(tmp_path / "first"), Clone(tmp_path / "second")
    first.folder.mkdir()
    first.git("init")
    first.commit("inventory.yml")
    first.git("clone", ".", "../second")
    return first, second


def test_a_clone_is_refused_until_it_has_pulled(clones):
    first, second = clones
    first.commit("a")
    applied = first.applied()
    for step in (lambda: None, lambda: second.git("fetch"), lambda: second.commit("b")):
        step()
        assert "which this clone is behind" in second.fault(applied)
    assert second.fault(applied, may_go_back=True) == ""
    second.git("pull", "--rebase")
    assert second.fault(applied) == ""


def test_a_commit_that_was_amended_or_rebased_still_counts_but_not_one_that_was_reset(clones):
    first, second = clones
    first.commit("a")
    second.commit("b")
    applied = second.applied()
    second.git("pull", "--rebase")
    assert second.fault(applied) == ""
    applied = first.applied()
    first.commit("c", "--amend")
    assert first.fault(applied) == ""
    first.git("reset", "--hard", "HEAD~1")
    assert "behind" in first.fault(applied)


def test_edits_that_were_applied_and_not_committed_stop_only_another_clone(clones):
    first, second = clones
    (first.folder / "inventory.yml").write_text("edited")
    applied = first.applied()
    assert (first.fault(applied), "with edits that were not committed" in second.fault(applied)) == ("", True)
    first.commit("a")
    second.git("pull")
    assert second.fault(applied) == ""


def test_an_inventory_that_git_does_not_track_has_no_commit(clones):
    first, second = clones
    second.git("rm", "--cached", "inventory.yml")
    assert second.applied()["commit"] is None
    assert first.fault(second.applied()) == ""
    assert "this inventory has no commit to compare" in second.fault(first.applied())
