"""The code that runs on hosts, with the real py-rattler, against a channel on loopback."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.software import conda
from ansible.module_utils._slurmwright.software.common import SoftwareError
from ansible.module_utils._slurmwright.software.installer import Installer

from builders import plan
from channel import Channel, tarball

PROJECT = Path(__file__).parents[3]


@pytest.fixture
def channel():
    served = Channel()
    served.add("libssl", "3.0", {"lib/libssl.so.3": "hidden", "bin/openssl": "hidden"})
    served.add("tool", "1.0", depends=["libssl"])
    served.add("tool", "2.0", depends=["libssl"])
    yield served
    served.server.shutdown()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "software"


@pytest.fixture
def install(channel, root, monkeypatch):
    monkeypatch.setattr("ansible.module_utils._slurmwright.files.STATE", root.parent / "records")

    def run(software, locks=None, **variables):
        given = {
            "slurm_conda_mirror": f"{channel.address}/mirror",
            "slurm_software_root": str(root),
        } | variables
        tree = plan(slurm_software=software, **given)["software"]
        for name, value in tree["environment"].items():
            monkeypatch.setenv(name, value)
        installer = Installer(tree, locks, root)
        installer.changes = installer.survey() and installer.update()
        return installer

    return run


def version_of(program):
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout.strip()


def published(root):
    """All that users can reach."""
    return sorted(str(path.relative_to(root)) for path in root.glob("[!.]*/**/*"))


def failure(install, *arguments, **options):
    with pytest.raises(SoftwareError) as caught:
        install(*arguments, **options)
    return str(caught.value)


def test_versions_stand_side_by_side_and_show_only_their_own_files(install, root):
    install(["tool/1.0", "tool/2.0"])
    assert [version_of(root / f"tool/{version}/bin/tool") for version in ("1.0", "2.0")] == ["1.0", "2.0"]
    assert (root / "modulefiles/tool/default").readlink() == Path("1.0.lua")
    assert [path.name for path in (root / "tool/1.0").rglob("*")] == ["bin", "tool"]


def test_a_second_run_asks_the_channel_nothing_and_keeps_the_version(install, channel, root):
    install(["tool"])
    channel.add("tool", "3.0")
    channel.requests.clear()
    assert (install(["tool"]).changes, channel.requests) == ([], [])
    assert version_of(root / "tool/2.0/bin/tool") == "2.0"


def test_another_host_gets_the_controllers_choice(install, channel, root):
    locks = {prefix.plan["key"]: prefix.lock for prefix in install(["tool"]).prefixes}
    shutil.rmtree(root)
    channel.add("tool", "3.0")
    install(["tool"], locks)
    assert published(root)[-1] == "tool/2.0"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("tool/3.0", "tool/3.0: the channel has no tool 3.0. It has 1.0, 2.0."),
        ("open-mpi", "the channel has no package open-mpi. Did you mean openmpi?"),
        ("needy", "needy: the channel has no build that fits"),
        ("huge", r"GB free, and this needs about 4000000.2 GB"),
        ("closed", "needs libcublas, whose licence you have not accepted"),
    ],
)
def test_a_fault_is_found_before_any_download(install, channel, root, entry, message):
    channel.add("needy", "1.0", depends=["absent"])
    channel.add("huge", "1.0", size=10**15)
    channel.add("libcublas", "1.0", license="LicenseRef-NVIDIA-End-User-License-Agreement")
    channel.add("closed", "1.0", depends=["libcublas"])
    assert message in failure(install, ["tool/1.0", entry])
    assert (channel.downloads, published(root)) == ([], [])


def test_a_wrong_checksum_harms_nothing_and_the_next_run_finishes(install, channel, root):
    install(["tool/1.0"])
    before, genuine = published(root), channel.files["tool-2.0-0.tar.bz2"]
    channel.files["tool-2.0-0.tar.bz2"] = channel.files["tool-1.0-0.tar.bz2"]
    message = failure(install, ["tool/2.0", "tool/1.0"])
    assert "tool/2.0 could not be installed" in message
    assert "hash" in message
    assert (published(root), version_of(root / "tool/1.0/bin/tool")) == (before, "1.0")
    channel.files["tool-2.0-0.tar.bz2"] = genuine
    install(["tool/2.0", "tool/1.0"])
    assert version_of(root / "tool/2.0/bin/tool") == "2.0"


def test_a_half_made_prefix_is_made_again(install, root):
    prefix = install(["tool/1.0"]).prefixes[0]
    prefix.stamp.unlink()
    prefix.public.unlink()
    (prefix.env / "conda-meta/tool-1.0-0.json").write_text('{"cut off')
    install(["tool/1.0"])
    assert version_of(root / "tool/1.0/bin/tool") == "1.0"


@pytest.mark.parametrize("lost", ["env/bin/tool", "view/bin/tool", "env/lib/libssl.so.3", "installed.json"])
def test_a_prefix_in_use_is_mended_in_place(install, root, lost):
    prefix = install(["tool/1.0"]).prefixes[0]
    (prefix.env / "open-in-a-job").touch()
    (prefix.folder / lost).unlink()
    assert install(["tool/1.0"]).changes
    assert (prefix.folder / lost).exists()
    assert (prefix.env / "open-in-a-job").exists()


def test_an_install_waits_for_another_host_and_not_for_a_dead_one(install, channel, root):
    (root / ".store").mkdir(parents=True)
    hold = "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); input('held\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", hold, root / ".store/lock"], **pipes) as other,
        ThreadPoolExecutor() as pool,
    ):
        other.stdout.readline()
        waiting = pool.submit(install, ["tool"])
        wait([waiting], timeout=1)
        asked_meanwhile = list(channel.requests)
        other.kill()
        waiting.result()
    assert (asked_meanwhile, version_of(root / "tool/2.0/bin/tool")) == ([], "2.0")


def test_a_new_recipe_leaves_the_old_files_to_running_jobs(install, root):
    install(["tool/1.0"])
    old = (root / "tool/1.0/bin/tool").resolve()
    install([{"name": "tool/1.0", "packages": ["libssl/3.0"]}])
    assert (root / "tool/1.0/bin/openssl").exists()
    assert old != (root / "tool/1.0/bin/tool").resolve()
    assert version_of(old) == "1.0"


@pytest.mark.parametrize(("cuda", "version"), [("11.4", "1.1"), ("11.8", "1.2"), ("12.9", "1.3")])
def test_a_package_gets_the_newest_build_that_its_toolkit_runs(install, channel, cuda, version):
    for toolkit, own in {
        "cudatoolkit 11.2": "1.1",
        "cudatoolkit 11.8": "1.2",
        "cuda-version 12.0": "1.3",
    }.items():
        channel.add(*toolkit.split())
        channel.add("solver", own, depends=[f"{toolkit}.*"])
    made = install([{"name": f"cuda/{cuda}", "path": "/tools"}, {"name": "solver", "cuda": cuda}])
    assert str(made.prefixes[1]) == f"solver/{version}"


def test_a_package_with_no_files_shows_those_it_stands_for(install, channel, root):
    channel.add("bundle", "1.0", {}, depends=["tool"])
    install(["bundle"])
    assert [path.name for path in (root / "bundle/1.0/bin").iterdir()] == ["tool"]


@pytest.mark.parametrize("theirs", ["tool/2.0/bin/own", "modulefiles/tool/2.0.lua"])
def test_the_sites_own_files_are_not_overwritten(install, root, theirs):
    (root / theirs).parent.mkdir(parents=True)
    (root / theirs).write_text("the site's")
    assert "Slurmwright did not make" in failure(install, ["tool"])
    assert (root / theirs).read_text() == "the site's"


def test_only_our_own_modules_are_withdrawn(install, root):
    install(["tool/1.0", "libssl"])
    (root / "modulefiles/tool/0.9.lua").write_text("-- the site's")
    install(["libssl"])
    assert [path.name for path in (root / "modulefiles/tool").iterdir()] == ["0.9.lua"]


def test_downloads_go_through_the_proxy_which_users_get_as_a_module(install, channel, root):
    install(["tool"], slurm_proxy=channel.address, slurm_conda_mirror="http://127.0.0.9:9/conda")
    assert "http://127.0.0.9:9/conda/linux-64/tool-2.0-0.tar.bz2" in channel.requests
    assert f'pushenv("https_proxy", "{channel.address}")' in (root / "modulefiles/httpproxy.lua").read_text()


def test_a_mirror_may_be_a_folder(install, channel, root, tmp_path):
    for platform, records in (("linux-64", channel.records), ("noarch", {})):
        (tmp_path / platform).mkdir()
        (tmp_path / platform / "repodata.json").write_text(json.dumps({"packages": records}))
    for name, content in channel.files.items():
        (tmp_path / "linux-64" / name).write_bytes(content)
    install(["tool"], slurm_conda_mirror=str(tmp_path))
    assert (version_of(root / "tool/2.0/bin/tool"), channel.requests) == ("2.0", [])


def test_a_mirror_that_is_not_a_channel_is_named_as_the_cause(install, tmp_path):
    assert "Check slurm_conda_mirror" in failure(install, ["tool"], slurm_conda_mirror=str(tmp_path / "none"))


def test_a_build_that_fails_shows_its_own_words(install, channel, root):
    channel.files["broken.tar.bz2"] = tarball({"top/configure": "#!/bin/sh\necho error: no UCX; exit 1\n"})
    checksum = subprocess.run(
        ["sha256sum"], input=channel.files["broken.tar.bz2"], capture_output=True, check=True
    )
    build = {
        "name": "openmpi/4.1.8",
        "source": f"{channel.address}/broken.tar.bz2",
        "sha256": checksum.stdout[:64].decode(),
    }
    assert failure(install, [build, {"name": "cuda/12.4", "path": "/tools"}]).endswith("error: no UCX")
    assert published(root) == []


def test_a_stamp_of_format_1_is_read_and_a_newer_one_is_refused(install, channel):
    prefix = install(["tool"]).prefixes[0]
    sample = (PROJECT / "tests/samples/installed-format-1.json").read_text()
    prefix.stamp.write_text(sample)
    again = install(["tool"])
    assert (again.changes, again.prefixes[0].lock["version"]) == ([], "2.0")
    prefix.stamp.write_text(sample.replace('"format": 1', '"format": 2'))
    assert "has format 2. Update Slurmwright" in failure(install, ["tool"])


def test_the_tests_use_the_installer_that_hosts_get():
    assert f"py-rattler=={conda.RATTLER_VERSION}\n" in (PROJECT / "constraints.txt").read_text()
