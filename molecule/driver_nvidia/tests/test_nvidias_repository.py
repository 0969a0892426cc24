import pytest

from labkit import OPEN_GPUS, PROJECT

KEYS = {"debian12": "3bf863cc.pub", "debian13": "8793F200.pub"}
VERSIONS = ["580.65.06", "580.95.05", "590.44.01", "590.48.01", "595.58.03", "620.70.06"]
DEFAULT = {"debian12": "580.95.05", "debian13": "590.48.01"}
PACKAGES = "nvidia-kernel-open-dkms nvidia-driver-cuda libnvidia-ml1 nvidia-fabricmanager nvidia-persistenced"
ADD_SWITCH = """cd /etc/lab/pci && mkdir 0000:09:00.0 && cd 0000:09:00.0
echo 0x10de >vendor; echo 0x068000 >class; echo 0x22a3 >device
mkdir -p /lib/modules/$(uname -r)/build"""

HTTPS_SERVER = """
import http.server, ssl
# apt takes a connection that ends without TLS's own goodbye for an attack, so keep it open.
http.server.SimpleHTTPRequestHandler.protocol_version = "HTTP/1.1"
http.server.SimpleHTTPRequestHandler.send_error = lambda self, code, *_: (
    self.send_response(code), self.send_header("Content-Length", "0"), self.end_headers()
)
server = http.server.ThreadingHTTPServer(("", 8443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate", "key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


@pytest.fixture(scope="module")
def mirror(lab):
    server = lab.root("node0")
    server.output("apt-get update && apt-get install -y --no-install-recommends apt-utils gpg gpg-agent")
    server.write("make-repository", (PROJECT / "molecule/driver_nvidia/make-repository").read_text())
    folder = f"/srv/repos/{lab.system}/x86_64"
    server.output(f"bash make-repository {folder} {KEYS[lab.system]} {' '.join(VERSIONS)}")
    server.output("systemd-run python3 -m http.server --directory /srv 8000")
    lab.root("node1").output(ADD_SWITCH)
    return {
        "slurm_manage_nvidia_driver": True,
        "slurm_nvidia_mirror": f"http://{lab.members['node0']}:8000/repos",
        "slurm_nvidia_key_sha256": server.output(f"sha256sum {folder}/{KEYS[lab.system]}").split()[0],
    }


def installed(lab):
    return set(
        lab.root("node1").output(f"dpkg-query -W -f '${{Status}} ${{Version}}\\n' {PACKAGES}").splitlines()
    )


def test_a_card_with_no_driver_is_reported_and_is_no_cpu_node(lab):
    run = lab.try_site()
    assert not run.ok
    assert "(node1): the PCI bus shows an NVIDIA GPU, but nvidia-smi is not installed" in run.text
    assert "slurm_manage_nvidia_driver: true" in run.text


def test_check_mode_announces_the_driver(lab, mirror):
    assert "(open, from nvidia): nvidia-kernel-open-dkms" in lab.site("--check", **mirror).text


def test_a_wrong_key_stops_the_install(lab, mirror):
    run = lab.try_site(**mirror | {"slurm_nvidia_key_sha256": "a" * 64})
    assert "did not match" in run.text
    assert lab.root("node1").run("ls /etc/apt/sources.list.d/*nvidia*").rc != 0


def test_the_open_driver_and_fabric_manager_come_at_one_held_version(lab, mirror):
    assert "GPUs: 1 h100" in lab.site(**mirror).text
    assert installed(lab) == {f"hold ok installed {DEFAULT[lab.system]}-1"}
    assert lab.session("demo").output(f"srun --gres=gpu:1 {OPEN_GPUS}") == "/dev/nvidia0 ENXIO"


def test_neither_an_upgrade_nor_a_second_run_moves_it(lab, mirror):
    assert "nvidia" not in lab.root("node1").output("apt-get --simulate full-upgrade | grep ^Inst || true")
    assert lab.site(**mirror, slurm_skip_unchanged=False).changed_hosts == set()


def test_after_a_reboot_all_is_there_before_slurmd(lab, user):
    node = lab.root("node1")
    lab.container("node1").stop()
    lab.boot("node1")
    user.wait_for(f"srun --immediate=5 --gres=gpu:1 {OPEN_GPUS}", "/dev/nvidia0 ENXIO")
    node.output("test -e /dev/nvidia-uvm")
    units = ["nvidia-persistenced", "nvidia-fabricmanager", "slurmwright-nvidia"]
    ready = [int(node.output(f"systemctl show -P ActiveEnterTimestampMonotonic {unit}")) for unit in units]
    assert (
        0
        < min(ready)
        <= max(ready)
        <= int(node.output("systemctl show -P InactiveExitTimestampMonotonic slurmd"))
    )


def test_a_removed_package_comes_back_at_the_same_version(lab, mirror):
    lab.root("node1").output("dpkg --purge --force-hold nvidia-fabricmanager")
    lab.site(**mirror)
    assert installed(lab) == {f"hold ok installed {DEFAULT[lab.system]}-1"}


def test_another_version_waits_until_the_node_is_drained_and_empty(lab, user, mirror):
    job = user.submit("--gres=gpu:1")
    lab.root("node0").output("scontrol update NodeName=node1 State=DRAIN Reason=driver")
    run = lab.try_site(**mirror, slurm_nvidia_driver_version=595)
    assert "would be replaced on a node in service" in run.text
    assert (run.changed_hosts, user.job_identity(job)[0]) == (set(), "RUNNING")


def test_an_unknown_version_fails_and_harms_nothing(lab, mirror):
    run = lab.try_site(**mirror, slurm_nvidia_driver_version="590.99")
    assert "at version 590.99. On offer: 595.58.03, 590.48.01" in run.text
    assert installed(lab) == {f"hold ok installed {DEFAULT[lab.system]}-1"}
    assert lab.site(**mirror).changed["node1"] == 0


@pytest.mark.parametrize(("asked", "version"), [(595, "595.58.03"), ("590.44.01", "590.44.01")])
def test_a_drained_node_moves_up_and_down_as_a_whole(lab, mirror, asked, version):
    lab.site(**mirror, slurm_nvidia_driver_version=asked)
    assert installed(lab) == {f"hold ok installed {version}-1"}


def test_mending_a_driver_does_not_move_it_to_the_newest_of_its_branch(lab, mirror):
    lab.root("node1").output("dpkg --purge --force-hold nvidia-kernel-open-dkms")
    lab.site(**mirror, slurm_nvidia_driver_version=590)
    assert installed(lab) == {"hold ok installed 590.44.01-1"}


def test_a_mirror_with_the_sites_own_certificate_needs_the_bundle(lab, mirror, tmp_path):
    server, address = lab.root("node0"), lab.members["node0"]
    names = f"-subj /CN=mirror -addext subjectAltName=IP:{address}"
    server.output(f"openssl req -x509 -nodes -newkey rsa:2048 {names} -keyout /srv/key -out /srv/certificate")
    server.write("/srv/https.py", HTTPS_SERVER)
    server.output("systemd-run --working-directory=/srv python3 https.py")
    (tmp_path / "site.pem").write_text(server.output("cat /srv/certificate"))
    secure = {"slurm_nvidia_mirror": f"https://{address}:8443/repos", "slurm_nvidia_driver_version": 595}
    assert "CERTIFICATE_VERIFY_FAILED" in lab.try_site(**secure).text
    lab.site(**secure, slurm_ca_bundle=str(tmp_path / "site.pem"))
    assert installed(lab) == {"hold ok installed 595.58.03-1"}


def test_maintenance_moves_the_driver_of_a_node_in_service(lab, user, mirror):
    lab.root("node0").output("scontrol update NodeName=node1 State=RESUME")
    job = user.submit("--gres=gpu:1", "sleep 20")
    change = mirror | {"slurm_nvidia_driver_version": "590.48.01", "slurm_maintain_reboot": True}
    assert "Checked and in service: node1" in lab.play("maintain", **change).text
    assert installed(lab) == {"hold ok installed 590.48.01-1"}
    assert user.output(f"squeue --noheader --states=all --jobs={job} --format=%T") == "COMPLETED"
    # The controller only gets back the certificates that the test before replaced.
    assert "node1" not in lab.site(**change).changed_hosts


def test_driver_620_on_a_b200_board_gets_its_own_fabric_manager_and_what_that_needs(lab, mirror):
    node = lab.root("node1")
    # Such a board shows no switch on the bus, but an InfiniBand adapter that leads to them.
    node.output("rm -r /etc/lab/pci/0000:09:00.0 && mount -t tmpfs tmpfs /sys/class")
    node.output("mkdir -p /sys/class/infiniband/mlx5_0/device && cd $_ && echo 'MN=MLNX SMDL=SW_MNG' >vpd")
    change = mirror | {"slurm_nvidia_driver_version": 620}
    assert "Checked and in service: node1" in lab.play("maintain", **change).text
    names = "libnvidia-fmdrv1 nvidia-fabricmanager-direct nvlsm"
    assert node.output(f"dpkg-query -W -f '${{Version}} ' {names}") == "620.70.06-1 2.0.0-1 2.0.0-1"
    node.output("command -v ibstat && systemctl cat nvidia-fabricmanager | grep 'modprobe ib_umad'")
    assert "node1" not in lab.site(**change).changed_hosts
