from pathlib import Path

import pytest

from handkit import GPU_FILES, PLAIN_KEYS, TWO_NODES, daemon_of, import_cluster, install, on_each, start

FOLDER = "/opt/slurm/etc"
# In the lab's package cache, which outlives a host.
BUILD = "/var/cache/apt/archives/slurm-from-source.tar"
# No SlurmUser, and Slurm's own default for its state.
FILES = GPU_FILES | {
    "slurm.conf": f"{PLAIN_KEYS}SlurmctldLogFile=/var/log/slurmctld.log\nProlog={FOLDER}/prolog\n{TWO_NODES}",
    "prolog": "#!/bin/sh\necho $SLURM_JOB_ID >/var/tmp/prolog\n",
}
# As in old guides. With no KillMode, a restart ends all that slurmd has started.
UNIT = """[Unit]
After=munge.service
ConditionPathExists=/opt/slurm/etc/slurm.conf
[Service]
Type=forking
PIDFile=/run/{0}.pid
ExecStart=/opt/slurm/sbin/{0}
[Install]
WantedBy=multi-user.target
"""
SHARE = f"mkdir -p /home/.slurm-etc && mount --bind -o {{}} /home/.slurm-etc {FOLDER}"


@pytest.fixture(scope="session", autouse=True)
def by_hand(lab, tmp_path_factory):
    head = lab.root("node0")
    head.write("/root/build-slurm", (Path(__file__).parents[1] / "build-slurm").read_text())
    head.output(f"sh /root/build-slurm {BUILD} && cp {BUILD} /home/slurm.tar", 1800)

    def build(name, root):
        install(root, "munge libhwloc15 libnuma1")
        root.output(f"tar -xf /home/slurm.tar -C / && mkdir -p {FOLDER} /var/spool/slurmd /var/spool/other")
        root.write("/etc/profile.d/slurm.sh", "PATH=/opt/slurm/bin:$PATH\n")
        root.write(f"/etc/systemd/system/{daemon_of(name)}.service", UNIT.format(daemon_of(name)))
        if name != "node1":
            root.output(SHARE.format("rw" if name == "node0" else "ro"))
        start(lab, root, {} if name == "node2" else FILES, daemon_of(name), FOLDER)

    build("node0", head)
    on_each(lab, build, ["node1", "node2"])
    head.wait_for("sinfo --noheader --format=%T,%D", "idle,2")
    inventory = import_cluster(lab, tmp_path_factory.mktemp("site"), folder=FOLDER)
    (inventory / "group_vars/slurm_controller.yml").write_text("slurm_backup_to: false\n")
    return inventory
