"""What an install deletes and overwrites in the software tree. The real py-rattler is left out here."""

from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.software import builds, views
from ansible.module_utils._slurmwright.software.common import SoftwareError
from ansible.module_utils._slurmwright.software.installer import Conda, Installer
from ansible.module_utils._slurmwright.system import MARKER

ROOT, MODULE = Path("/opt/software"), f"-- {MARKER}\n"
STORE, MODULES = ROOT / ".store/key-1.0", ROOT / "modulefiles"


def entry(label, **own):
    """A source build that the controller hands over."""
    fixed = {"name": "tool", "origin": "source", "recipe": {}, "key_files": ["bin/tool"], "check": None}
    return (
        fixed
        | {"label": label, "key": f"key-{label}", "module": MODULE, "settings": {}, "is_default": False}
        | own
    )


@pytest.fixture
def installer(host, monkeypatch):
    monkeypatch.setattr(
        builds, "keep_archive", lambda prefix, given: host.write(prefix.archive, given.read_text())
    )
    monkeypatch.setattr(
        builds, "unpack", lambda prefix: host.write(prefix.env / "bin/tool", prefix.archive.read_text())
    )
    host.programs.script("sync")

    def make(*entries, locks=(), **plain_modules):
        for each in entries:
            host.write(f"/incoming/{each['key']}.tar.gz", "handed over")
        tree = {"root": str(ROOT), "prefixes": list(entries), "plain_modules": plain_modules}
        tree |= {"channel": None, "accepted_licenses": []}
        return Installer(tree, None if locks is None else {}, Path("/incoming"))

    return make


def test_an_install_is_published_once(host, installer):
    entries = (
        entry("1.0", settings={"etc/conf": "set"}),
        entry("2.0", is_default=True),
        entry("3", origin="site"),
    )
    assert installer(*entries, proxy=MODULE).update()[2:6] == [
        {"prepared": f"link {ROOT}/tool/1.0 to ../.store/key-1.0/view"},
        {"prepared": f"link {ROOT}/tool/2.0 to ../.store/key-2.0/view"},
        {"prepared": f"link {MODULES}/tool/default to 2.0.lua"},
        {
            "before_header": f"{STORE}/env/etc/conf",
            "after_header": f"{STORE}/env/etc/conf",
            "before": "",
            "after": "set",
        },
    ]
    assert (host.read(ROOT / "tool/1.0/bin/tool"), host.read(STORE / "env/etc/conf")) == (
        "handed over",
        "set",
    )
    assert host.files(MODULES) == dict.fromkeys(
        ["proxy.lua", "tool/1.0.lua", "tool/2.0.lua", "tool/3.lua", "tool/default"], MODULE
    )
    assert list(host.files("/incoming")) == ["key-3.tar.gz"]
    assert installer(*entries, proxy=MODULE).survey() == []


@pytest.mark.parametrize(("text", "mode"), [(f"{MODULE}edited", 0o644), (MODULE, 0o600)])
def test_a_module_of_ours_is_put_right(host, installer, text, mode):
    host.write(MODULES / "proxy.lua", text, mode)
    assert [change["before"] for change in installer(proxy=MODULE).update()] == [text]
    assert (host.read(MODULES / "proxy.lua"), host.access(MODULES / "proxy.lua")) == (MODULE, "root:root 644")


@pytest.mark.parametrize(
    ("lost", "is_cleared"),
    [
        ([STORE / "installed.json", ROOT / "tool/1.0"], True),
        ([STORE / "installed.json"], False),
        ([STORE / "env/bin/tool", ROOT / "tool/1.0"], False),
    ],
)
def test_only_a_prefix_that_was_never_in_use_is_cleared_before_it_is_made_again(
    host, installer, lost, is_cleared
):
    installer(entry("1.0", settings={"etc/conf": "set"})).update()
    others = [host.write(STORE / "env/other"), host.write(STORE / "view/other")]
    for path in lost:
        path.unlink()
    again = installer(entry("1.0", settings={"etc/conf": "set"}))
    Path("/incoming/key-1.0.tar.gz").unlink()
    again.update()
    assert [path.exists() for path in others] == [not is_cleared] * 2
    assert host.read(ROOT / "tool/1.0/bin/tool") == "handed over"


def test_the_controller_builds_from_the_tarball(host, installer, monkeypatch):
    monkeypatch.setattr(builds, "fetch", lambda _: b"built here")
    monkeypatch.setattr(builds, "build", lambda prefix, tarball: host.write(prefix.archive, tarball))
    installer(entry("1.0"), locks=None).update()
    assert host.read(ROOT / "tool/1.0/bin/tool") == "built here"


def test_a_prefix_from_conda_is_shown_before_it_is_published(host, installer, monkeypatch):
    monkeypatch.setattr(Conda, "__init__", lambda *_: None)
    monkeypatch.setattr(Conda, "resolve", lambda *_: {"version": "1.0"})
    monkeypatch.setattr(Conda, "space_needed", lambda *_: 0)
    monkeypatch.setattr(Conda, "install", lambda _, prefix: host.write(prefix.env / "bin/tool", "conda"))
    monkeypatch.setattr(views, "show_packages", views.show_all)
    installer(entry("1.0", origin="conda")).update()
    assert host.read(ROOT / "tool/1.0/bin/tool") == "conda"


@pytest.mark.parametrize("theirs", ["tool/1.0/own", "modulefiles/tool/1.0.lua"])
def test_the_sites_own_files_stop_the_install(host, installer, theirs):
    host.write(ROOT / theirs, "theirs")
    with pytest.raises(SoftwareError, match=rf"did not make {ROOT}/.*tool/1\.0"):
        installer(entry("1.0")).update()
    assert host.files(ROOT) == {theirs: "theirs", ".store/lock": ""}


@pytest.mark.parametrize(("default", "stays"), [("1.0", False), ("2.0", True)])
def test_only_our_module_is_withdrawn_and_running_jobs_keep_the_files(host, installer, default, stays):
    installer(*(entry(label, is_default=label == default) for label in ("1.0", "2.0"))).update()
    host.write(MODULES / "tool/own.lua", f"-- theirs\n{MODULE}")
    assert installer(entry("2.0")).update() == [{"prepared": f"remove the module {MODULES}/tool/1.0.lua"}]
    left = {path.name for path in (MODULES / "tool").iterdir()}
    assert left == {"2.0.lua", "own.lua", *(["default"] if stays else [])}
    assert host.read(ROOT / "tool/1.0/bin/tool") == "handed over"
