import pytest

from labkit import IS_EL

VERSION = "nvidia-smi --query-gpu=driver_version --format=csv,noheader"
HELD = "dnf --quiet versionlock list" if IS_EL else "apt-mark showhold"
HOLD_LOCK = """systemd-run python3 -c "
import fcntl, time
lock = open('/var/lib/dpkg/lock-frontend', 'a'); fcntl.lockf(lock, fcntl.LOCK_EX); time.sleep(120)"
"""
# The driver is a module there, which no stream has been chosen for.
NVIDIAS_OWN = "printf '[cuda]\\nbaseurl={}/rhel9/x86_64\\nexcludepkgs=*\\n' >/etc/yum.repos.d/cuda-rhel9.repo"

only_on_el = pytest.mark.skipif(not IS_EL, reason="it is about dnf")
only_on_ubuntu = pytest.mark.skipif(IS_EL, reason="it is about apt")


@only_on_el
def test_a_kernel_whose_headers_are_no_longer_on_offer_is_refused(lab, mirror):
    hide = "echo excludepkgs=*611.5.1* >>/etc/yum.repos.d/kernels.repo"
    with lab.planted("node1", hide, "sed -i /^excludepkgs/d /etc/yum.repos.d/kernels.repo"):
        assert "Update the kernel with dnf upgrade, reboot" in lab.failure("site", **mirror).text
    assert lab.root("node1").run("rpm -q dkms").rc != 0


def test_the_driver_comes_from_nvidia_past_a_busy_lock_or_its_own_repo_file(lab, mirror):
    node = lab.root("node1")
    node.output(NVIDIAS_OWN.format(mirror["slurm_nvidia_mirror"]) if IS_EL else HOLD_LOCK)
    assert "A test GPU job ran on node[1-2]" in lab.site(**mirror).text
    assert node.output(VERSION) == "580.95.05"
    assert node.output(f"{HELD} | grep -c nvidia") == "2"
    assert lab.site(**mirror, slurm_skip_unchanged=False).changed_hosts == set()


@only_on_el
def test_no_other_kernel_has_come_with_it(lab):
    kernels = lab.root("node1").output("rpm -qa --queryformat '%{NAME}-%{RELEASE}\\n' 'kernel*' | sort")
    assert kernels.split() == ["kernel-core-611.5.1.el9_7", "kernel-devel-matched-611.5.1.el9_7"]


def test_a_driver_from_before_580(lab, mirror):
    if not IS_EL:
        # Ubuntu's real packages of two branches conflict, and apt then removes the old ones.
        lab.root("node2").output("dpkg --purge --force-hold nvidia-dkms-580-open libnvidia-compute-580")
    lab.play("maintain", **mirror, slurm_nvidia_driver_version=550, nodes="node2")
    assert lab.root("node2").output(VERSION) == "550.163.01"
    assert lab.node_state("node2") == "idle none"


@only_on_ubuntu
def test_a_driver_that_was_there_before_is_named_and_then_held(lab, mirror):
    node = lab.root("node1")
    node.output("rm /var/lib/slurmwright/nvidia-driver.json /etc/apt/preferences.d/slurmwright-nvidia")
    node.output("apt-mark unhold $(apt-mark showhold | grep nvidia)")
    assert "(node1): an unattended upgrade may replace it" in lab.site().text
    assert "Hold NVIDIA's driver on node1." in lab.site(**mirror).text
    assert "nvidia" not in node.output("apt-get --simulate full-upgrade | grep ^Inst || true")
