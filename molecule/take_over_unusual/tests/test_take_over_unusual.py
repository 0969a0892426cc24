import re

import pytest

from handkit import import_cluster, install, on_each, start
from labkit import PROJECT, Session, WatchedJobs

SAMPLES = PROJECT / "tests/samples/unusual"
FORGET = """systemctl stop slurmctld
rm -rf /etc/slurm/*.conf /var/lib/slurmwright /var/spool/slurmctld /etc/systemd/system/slurmctld.service.d
install -d -o slurm /var/spool/slurmctld"""
SLICE = "nvidia-smi -i 0 -mig 1 && nvidia-smi mig -i 0 -cgi 3g.20gb,3g.20gb -C"
NVML_PLUGIN = """sed -i 's/ main$/ main contrib/' $(find /etc/apt -name '*.list' -o -name '*.sources')
apt-get update && cd /var/tmp
apt-get download slurm-wlm-nvml-plugin && dpkg --install --force-depends slurm-wlm-nvml-plugin_*.deb
sed -i '/^Package: slurm-wlm-nvml-plugin$/,/^$/{/^Depends/d}' /var/lib/dpkg/status"""


def sample(name, lab, node):
    """With the lab's names and addresses."""
    texts = {path.name: path.read_text() for path in (SAMPLES / name).iterdir()}
    if lab.system == "debian12":
        # slurmd 22.05 does not start without one.
        texts.setdefault("cgroup.conf", "")
    for old, new in (("192.0.2.10", lab.members["node0"]), ("192.0.2.11", lab.members[node]), ("gpu1", node)):
        texts = {file: text.replace(old, new) for file, text in texts.items()}
    return {file: text.replace("=head", "=node0") for file, text in texts.items()}


def take_over(lab, user, holds, wants):
    jobs = WatchedJobs(user, holds, wants)
    booked = f"scontrol -d show job {jobs.running} | grep -o 'GRES=.*'"
    before = user.output(booked)
    lab.site()
    jobs.check()
    assert user.output(booked) == before
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()
    return jobs


def with_one_node(lab, scratch, name, node, prepare="true"):
    def build(host, root):
        daemon = "slurmd" if host == node else "slurmctld"
        install(root, f"munge slurm-client {daemon}")
        root.output(f"mkdir -p /var/spool/slurmd; {prepare}" if host == node else FORGET)
        start(lab, root, sample(name, lab, node), daemon)

    on_each(lab, build, ["node0", node])
    lab.root("node0").wait_for("sinfo --noheader --format=%T", "idle")
    import_cluster(lab, scratch, hosts={"node0": "node0", node: node})


def test_one_machine_named_localhost(lab, tmp_path):
    root = lab.root("node3")
    install(root, "munge slurm-client slurmctld slurmd")
    root.output("chown slurm /var/spool && mkdir /var/spool/slurmd")
    start(lab, root, sample("localhost", lab, "node3"), "slurmctld slurmd")
    root.wait_for("sinfo --noheader --format=%T", "idle")
    import_cluster(lab, tmp_path, hosts={"localhost": "node3"})
    jobs = take_over(lab, Session(lab.host("node3"), "demo"), "--exclusive", "--exclusive")
    assert root.output("sinfo --noheader --format=%N; hostname").split() == ["localhost", "node3"]
    jobs.finish()
    lab.play("doctor", slurm_doctor_json=str(tmp_path / "report.json"))
    assert (tmp_path / "report.json").exists()


def test_two_types_in_another_order_than_their_devices(lab, tmp_path):
    with_one_node(lab, tmp_path, "gres-order", "node1")
    take_over(lab, lab.session("demo"), "--gres=gpu:t4:1", "--gres=gpu:t4:1").finish()
    assert "Gres=gpu:t4:1,gpu:v100:2" in lab.root("node0").output("cat /etc/slurm/slurm.conf")


def test_mig_slices_that_are_left_to_nvml(lab, tmp_path):
    if lab.system != "debian13":
        pytest.skip("it has no NVML plugin")
    with_one_node(lab, tmp_path, "mig-autodetect", "node2", f"{NVML_PLUGIN}\n{SLICE}")
    slices = lab.root("node2").output("nvidia-smi -L")
    take_over(lab, lab.session("demo"), "--gres=gpu:3g.20gb:2", "--gres=gpu:3g.20gb:1").finish()
    assert lab.root("node2").output("nvidia-smi -L") == slices
    assert len(re.findall("MIG 3g.20gb", slices)) == 2
