"""What SELinux must allow."""

from builders import EVERYTHING, plan


def test_selinux_gets_only_what_the_features_need():
    probes = {host: {"system": {"id": "rocky9.4", "has_selinux": True}} for host in ("head", "n1", "n2")}
    assert plan(probes=probes, slurm_ssh_adopt=False)["hosts"]["n1"]["confinement"] is None
    hosts = plan(probes=probes, **EVERYTHING)["hosts"]
    needs = [
        (hosts[h]["confinement"]["booleans"], hosts[h]["confinement"]["lets_sshd_adopt"])
        for h in ("head", "n1")
    ]
    assert needs == [(["ssh_keysign"], False), (["use_nfs_home_dirs"], True)]
