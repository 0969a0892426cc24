"""Package lists, holds and the driver's packages, with apt and with dnf."""

import os
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import gpu_driver, installation, process
from ansible.module_utils._slurmwright.dnf import rpms
from ansible.module_utils._slurmwright.system import Package, Refused

from hostkit import fails
from library import slurmwright_hold, slurmwright_nvidia_info, slurmwright_package_lists

NO_RELEASE = "E: The repository 'https://dead.example.org/apt noble Release' does not have a Release file.\n"
NVIDIA = "https://mirror.example.org/ubuntu2404/x86_64"


@pytest.fixture
def apt(host):
    host.mkdir("/var/lib/dpkg")
    host.write(
        "/etc/apt/sources.list",
        "deb https://fine.example.org/ubuntu noble main\n# https://dead.example.org/apt\n",
    )
    host.programs.script("dpkg-query")
    return host.programs


@pytest.fixture
def dnf(host):
    host.mkdir("/var/lib/rpm")
    host.write("/etc/redhat-release")
    host.programs.script("rpm --query --all", "slurm 22.05.9-1.el9\nkernel-core 5.14.0-611.5.1.el9_7\n")
    return host.programs


@pytest.mark.parametrize(("name", "is_ours"), [("vendor.list", False), ("slurmwright-slurm.sources", True)])
def test_a_broken_source_is_named_and_fails_the_task_only_if_it_is_ours(host, apt, name, is_ours):
    host.write(f"/etc/apt/sources.list.d/{name}", "deb https://me:secret@dead.example.org/apt/ noble main\n")
    apt.script("apt-get update", fails(NO_RELEASE))
    result = host.run_module(slurmwright_package_lists)
    assert result["failed"] == is_ours
    assert f"source in /etc/apt/sources.list.d/{name} is broken" in result["msg" if is_ours else "broken"]


def test_dnf_names_a_source_by_its_id(host, dnf):
    host.write("/etc/yum.repos.d/a.repo", "[vendor]\n")
    host.write("/etc/yum.repos.d/b.repo", "[vendor-source]\n")
    dnf.script("dnf", fails("Error: Failed to download metadata for repo 'vendor': Cannot download"))
    assert "source in /etc/yum.repos.d/a.repo is" in host.run_module(slurmwright_package_lists)["broken"]


def test_locked_lists_are_waited_for(host, apt):
    apt.script("apt-get update", *[fails("E: Could not get lock /var/lib/apt/lists/lock")] * 70, "")
    assert host.run_module(slurmwright_package_lists)["broken"] == ""
    assert host.clock.elapsed > 120


def test_a_lock_that_is_never_freed_is_named(host, monkeypatch):
    def is_taken(*_):
        raise BlockingIOError

    monkeypatch.setattr(process.fcntl, "lockf", is_taken)
    with (
        pytest.raises(Refused, match="has held /lock for 20 minutes"),
        process.installer_lock(host.write("/lock")),
    ):
        pytest.fail("It went on without the lock.")


def test_only_what_is_installed_and_free_is_held(host, apt):
    apt.script("dpkg-query", "slurmd 1 hold ok installed\nslurmctld 1 install ok installed\n")
    apt.script("dpkg --set-selections")
    names = ["slurmd", "slurmctld", "slurmdbd"]
    assert host.run_module(slurmwright_hold, check_mode=True, packages=names)["changed"]
    host.run_module(slurmwright_hold, packages=names)
    host.run_module(slurmwright_hold, packages=names, held=False)
    assert [call.stdin for call in apt.calls if call.stdin] == ["slurmctld hold\n", "slurmd install\n"]


@pytest.mark.parametrize("offered", [["611.5.1", "611.45.1"], ["611.45.1"]])
def test_el_gets_the_headers_of_the_kernel_that_runs_or_none(host, dnf, offered):
    dnf.script("rpm --query --file")
    dnf.script("rpm -qf", "5.14.0-611.5.1.el9_7")
    headers = "".join(f"kernel-devel-matched 0:5.14.0-{release}.el9_7\n" for release in offered)
    dnf.script("dnf", lambda call: headers if "kernel" in call.words[-1] else "kmod 3:580.95.05-1.el9\n")
    result = host.run_module(slurmwright_nvidia_info, packages=["kmod"], version="580", resolve=True)
    if "611.5.1" in offered:
        assert result["to_install"] == ["kernel-devel-matched-5.14.0-611.5.1.el9_7", "kmod-3:580.95.05-1.el9"]
    else:
        assert "Update the kernel with dnf upgrade, reboot" in result["msg"]


def test_on_ubuntu_only_nvidias_own_driver_counts(host, apt):
    host.mkdir(f"/lib/modules/{os.uname().release}/build")
    rows = [
        "dkms | 580.142-0ubuntu0.24.04.1 | http://archive.example.org/ubuntu noble/restricted amd64 Packages",
        f"dkms | 580.95.05-0ubuntu1 | {NVIDIA}  Packages",
        f"nvidia-modprobe | 595.58.03-1ubuntu1 | {NVIDIA}  Packages",
    ]
    apt.script("apt-cache madison linux-headers")
    apt.script("apt-cache madison dkms", "\n".join(rows))
    result = host.run_module(
        slurmwright_nvidia_info, packages=["dkms"], version="580", origin=NVIDIA, resolve=True
    )
    assert result["to_install"] == ["dkms=580.95.05-0ubuntu1"]


@pytest.mark.parametrize("flavour", ["generic", "generic-hwe-24.04"])
def test_a_prebuilt_module_is_held_with_its_kernel(host, flavour):
    host.write("/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.580.95.05")
    driver = {"libnvidia-compute-580": Package("580.95.05-0ubuntu0.24.04.2", False)}
    moving = [f"linux-modules-nvidia-580-open-{flavour}", f"linux-image-{flavour}"]
    fixed = ["linux-modules-nvidia-580-open-6.8.0-85-generic", "linux-image-6.8.0-85-generic"]
    kernels = dict.fromkeys([*moving, *fixed], Package("6.8.0-85.85", False))
    assert gpu_driver.to_hold(driver | kernels) == [*driver, *moving]
    assert gpu_driver.to_hold(driver | {moving[1]: kernels[moving[1]]}) == [*driver]


@pytest.mark.parametrize(("enrolled", "is_rejected"), [("ubuntus", False), ("dkms", True)])
def test_on_ubuntu_dkms_signs_with_shims_key(host, enrolled, is_rejected):
    host.write("/etc/os-release", "ID=ubuntu\n")
    host.write("/var/lib/shim-signed/mok/MOK.der", "ubuntus")
    host.write("/var/lib/dkms/mok.pub", "dkms")
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4", b"\6\0\0\0\1")
    host.write("/sys/firmware/efi/mok-variables/MokListRT", enrolled)
    assert gpu_driver.secure_boot_rejects(gpu_driver._FIRMWARE) == is_rejected


@pytest.mark.parametrize(
    ("edited", "moved"),
    [("", ["slurm.conf", "cgroup.conf", "slurm"]), ("S.5....T.  c /etc/slurm/slurm.conf\n", ["slurm"])],
)
def test_a_hand_built_cluster_keeps_the_samples_that_slurm_reads(host, dnf, edited, moved):
    for path in ("/etc/slurm/slurm.conf", "/etc/slurm/cgroup.conf", "/etc/logrotate.d/slurm"):
        host.write(path, "# from the package\n")
    dnf.script("rpm --query --file")
    dnf.script("rpm --verify", edited)
    assert sorted(Path(path).name for path in installation.shipped_samples()) == sorted(moved)


def test_an_rpm_that_is_packed_again_lists_its_config_files_without_their_text(host, dnf):
    host.write("/usr/sbin/slurmdbd", "program")
    host.write("/etc/slurm/slurmdbd.conf", "StoragePass=hunter2\n")
    files = "|root|root|/usr/sbin/slurmdbd\ncn|slurm|slurm|/etc/slurm/slurmdbd.conf\nd|root|root|/gone\n"
    dnf.script("rpm --query", lambda call: files if "FILEFLAGS" in call.words[2] else "%files\n")
    seen = {}

    def build(call):
        spec = Path(call.words[-1])
        tree = spec.with_name("tree")
        seen.update(spec=spec.read_text(), files=[each.name for each in tree.rglob("*") if each.is_file()])
        return ""

    dnf.script("rpmbuild", build)
    host.mkdir("/var/tmp")
    rpms.keep_installed(["slurm-slurmdbd"], Path("/var/lib/slurmwright/old"))
    assert seen["files"] == ["slurmdbd"]
    assert seen["spec"].splitlines()[1:] == [
        ' %attr(-,root,root) "/usr/sbin/slurmdbd"',
        '%ghost %config(noreplace) %attr(-,slurm,slurm) "/etc/slurm/slurmdbd.conf"',
    ]
