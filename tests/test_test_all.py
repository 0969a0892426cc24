"""`make test-all` goes on where it stopped, and counts only what ran on this commit."""

import subprocess

import pytest

from tools import test_all

MAKEFILE = """
one/a two/a one/b:
\t@echo $@ >>made; mkdir lab-$(@F); sleep 0.2; rmdir lab-$(@F); echo '= 3 passed, 1 skipped in 1.0s ='
flaky:
\t@echo $@ >>made; test -e fixed
killed:
\t@test -e fixed || kill -TERM $$PPID
edits:
\t@echo >>Makefile
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / ".gitignore").write_text("made\nfixed\nlab-*\ntest-results\n")
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    commit(tmp_path)
    return tmp_path


def commit(project):
    author = "-c user.name=test -c user.email=test@example.org"
    subprocess.run(
        f"git add . && git {author} commit -qm x --allow-empty", shell=True, cwd=project, check=True
    )


def made(project):
    targets = sorted((project / "made").read_text().split())
    (project / "made").write_text("")
    return targets


def test_only_what_has_not_passed_on_this_commit_runs_again(project, capsys):
    targets = ["one/a", "two/a", "one/b", "flaky"]
    assert test_all.main(targets, project) == 1
    printed = capsys.readouterr().out
    assert "| two/a | passed | 0 | 3 passed, 1 skipped |" in printed
    assert "| flaky | FAILED: test-results/flaky.log |" in printed
    assert made(project) == sorted(targets)
    (project / "fixed").touch()
    assert (test_all.main(targets, project), made(project)) == (0, ["flaky"])
    commit(project)
    assert (test_all.main(targets, project), made(project)) == (0, sorted(targets))


@pytest.mark.parametrize("stopper", ["killed", "edits"])
def test_an_interruption_or_an_edit_ends_it_and_counts_for_nothing(project, capsys, stopper):
    assert test_all.main(["--jobs=1", "one/a", stopper, "one/b"], project) == 1
    assert (
        f"| {stopper} | not run | | |\n| one/b | not run | | |\n\n1 of 3 have passed"
        in capsys.readouterr().out
    )


def test_changes_that_are_not_committed_are_refused(project):
    (project / "new").touch()
    assert test_all.main(["one/a"], project) == 2
    assert not (project / "made").exists()
