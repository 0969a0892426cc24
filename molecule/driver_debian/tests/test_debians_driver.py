import pytest

BRANCH = {"debian12": "535.", "debian13": "550."}
SECURE_BOOT = """mount -t tmpfs efi /sys/firmware && mkdir -p /sys/firmware/efi/efivars
printf '\\6\\0\\0\\0\\1' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"""
# The form that Debian's own images and installer write.
AS_DEB822 = """cd /etc/apt && awk '/^deb / {
print "Types: deb\\nURIs: " $2 "\\nSuites: " $3 "\\nComponents: main"
print "Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\\n"
}' sources.list >sources.list.d/debian.sources
rm sources.list"""


@pytest.fixture(scope="module")
def node(lab):
    node = lab.root("node1")
    node.output(AS_DEB822)
    node.output("apt-get update && apt-get install -y --no-install-recommends linux-image-amd64", 600)
    return node


@pytest.fixture(scope="module")
def first_run(lab, node):
    return lab.try_site()


def test_secure_boot_is_reported_before_any_change(lab, node):
    node.output(SECURE_BOOT)
    run = lab.try_site()
    node.output("umount /sys/firmware")
    assert "(node1): Secure Boot is on" in run.text
    assert (run.ok, run.changed_hosts) == (False, set())


def test_check_mode_says_what_it_would_install(lab, node):
    assert (
        f"Would install driver {BRANCH[lab.system][:3]} (proprietary, from debian)"
        in lab.site("--check").text
    )
    assert node.run("ls /etc/apt/*/*slurmwright*").stdout == ""


def test_dkms_builds_the_module_against_debians_headers(lab, node, first_run):
    kernel = node.output("ls /boot | sed -n 's/^vmlinuz-//p'")
    assert node.output(f"modinfo -k {kernel} -F version nvidia-current").startswith(BRANCH[lab.system]), (
        first_run.output
    )
    assert node.output(f"modinfo -k {kernel} -F vermagic nvidia-current-uvm").startswith(kernel)
    assert node.output("dpkg-query -W -f '${Status}' linux-headers-amd64") == "install ok installed"


def test_the_run_says_that_a_reboot_is_due_and_makes_no_cpu_node(lab, first_run):
    assert not first_run.ok
    assert "GPUs (node1): a reboot is due: the module is built for kernel" in first_run.text
    assert lab.root("node0").run("grep node1 /etc/slurm/slurm.conf").rc != 0


def test_the_driver_is_held_nouveau_is_out_and_the_unit_is_enabled(node, first_run):
    assert {"nvidia-kernel-dkms", "nvidia-smi", "libcuda1", "libnvidia-ml1"} <= set(
        node.output("apt-mark showhold").split()
    )
    assert "slurmwright-nouveau.conf" in node.output("lsinitramfs /boot/initrd.img-*")
    assert (
        node.output("systemctl is-enabled slurmwright-nvidia nvidia-persistenced").split() == ["enabled"] * 2
    )
    assert node.output("systemd-analyze verify slurmwright-nvidia.service 2>&1") == ""


def test_a_host_with_no_gpu_gets_no_driver(lab, first_run):
    assert lab.root("node0").output("dpkg-query -W | grep -c nvidia || true") == "0"


def test_a_second_run_changes_nothing(lab, first_run):
    lab.try_site()
    again = lab.try_site(slurm_skip_unchanged=False)
    assert "a reboot is due" in again.text
    assert again.changed_hosts == set()
