import json

import pytest

from faultkit import CLOCK_AHEAD, DRIVER_MISMATCH, HALF_THE_MEMORY, ONE_GPU_GONE

KEY = "/etc/munge/munge.key"
OTHER_KEY = f"cp -p {KEY} /root/key; head -c 128 /dev/urandom >{KEY}; systemctl restart munge"
OWN_KEY = f"cp -p /root/key {KEY}"
REJOIN = "systemctl reset-failed; systemctl restart munge slurmd"
NO_NAMES = (
    "sed -i.good /node0/d /etc/hosts; sed -i.good 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf",
    "mv /etc/hosts.good /etc/hosts; mv /etc/nsswitch.conf.good /etc/nsswitch.conf",
)
OTHER_UID = ("sed -i.good s/^demo:x:1500/demo:x:1777/ /etc/passwd", "mv /etc/passwd.good /etc/passwd")
STALE_COPY = (
    "sed -i.good s/^Mpi/#Mpi/ /run/slurm/conf/slurm.conf",
    "cd /run/slurm/conf; mv slurm.conf{.good,}",
)


def blocked(port):
    rule = f"ipproto 6 dport {port} prohibit"
    return f"ip rule add {rule}", f"ip rule del {rule}"


def examine(lab, tmp_path):
    run = lab.try_play("doctor", slurm_doctor_json=str(tmp_path / "report.json"))
    report = json.loads((tmp_path / "report.json").read_text())
    assert run.ok == (report["findings"] == []), run.output
    assert run.changed_hosts == set()
    return run, report["findings"]


def test_a_healthy_cluster_gives_no_finding_and_is_not_touched(lab, tmp_path):
    files = "find /etc /var/lib/slurmwright /usr/local -type f -exec sha256sum {} + | sort | sha256sum"
    before = lab.starts(), [lab.root(name).output(files) for name in lab.members]
    assert examine(lab, tmp_path)[1] == []
    assert (lab.starts(), [lab.root(name).output(files) for name in lab.members]) == before


@pytest.mark.parametrize(
    ("host", "fault", "kind", "words"),
    [
        ("node2", (OTHER_KEY, f"{OWN_KEY}; {REJOIN}"), "munge_key", "differs from the controller's"),
        ("node2", (f"{OTHER_KEY}; {OWN_KEY}", REJOIN), "munged_stale", "systemctl restart munge"),
        ("node2", CLOCK_AHEAD, "clock_skew", "10 minutes ahead"),
        ("node2", OTHER_UID, "uid_mismatch", "demo has uid 1777 there, where the cluster has 1500"),
        ("node2", NO_NAMES, "name_resolution", "node0 does not resolve"),
        ("node2", blocked(6817), "blocked_port", "Open TCP port 6817"),
        ("node0", blocked(6818), "blocked_port", "slurmd listens on node"),
        ("node2", HALF_THE_MEMORY, "low_memory", "slurm_accept_hardware=node2"),
        ("node2", ONE_GPU_GONE, "missing_gpus", "it lacks /dev/nvidia1"),
        ("node2", DRIVER_MISMATCH, "driver_mismatch", "slurm_maintain_reboot=true"),
        ("node2", STALE_COPY, "stale_config", "/run/slurm/conf differ"),
        (
            "node0",
            ("echo '#' >>/etc/slurm/gres.conf", "sed -i '$d' /etc/slurm/gres.conf"),
            "stale_config",
            "/etc/slurm",
        ),
        ("node2", ("systemctl stop slurmd", REJOIN), "stopped_daemon", "slurmd is not running"),
        (
            "node0",
            ("systemctl stop slurmctld", "systemctl start slurmctld"),
            "stopped_daemon",
            "slurmctld is not",
        ),
        ("node2", ("echo 'x /data ext4' >>/etc/fstab", "sed -i '$d' /etc/fstab"), "unhealthy", "/data"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_each_fault_is_named_and_nothing_else_is(lab, tmp_path, host, fault, kind, words):
    with lab.planted(host, *fault):
        run, findings = examine(lab, tmp_path)
    assert {(finding["kind"], *finding["hosts"]) for finding in findings} == {(kind, host)}
    assert words in f"{findings[0]['cause']} {findings[0]['fix']}"
    assert f"- {kind} ({host}):" in run.text


@pytest.mark.parametrize("host", ["node0", "node2"])
def test_a_host_that_is_down_is_a_finding(lab, tmp_path, host):
    with lab.stopped(host):
        _, findings = examine(lab, tmp_path)
    assert [(finding["kind"], finding["hosts"]) for finding in findings] == [("unreachable", [host])]
