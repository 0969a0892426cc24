import pytest

from handkit import daemon_of, import_cluster, install, on_each, start

ACCOUNTS = """groupadd -g 981 slurm && useradd -r -u 981 -g slurm slurm
groupadd -g {munge} munge && useradd -r -u {munge} -g munge munge
install -d -o slurm -g slurm /srv/state /srv/log && mkdir /srv/spool"""
FILES = {
    "slurm.conf": """# As a guide of years ago had it.
ClusterName=Physics
ControlMachine=node0
SlurmUser=slurm
StateSaveLocation=/srv/state
SlurmdSpoolDir=/srv/spool
SlurmctldPidFile=/srv/log/ctld.pid
SlurmctldLogFile=/srv/log/ctld.log
SlurmdLogFile=/srv/log/d.log
SlurmctldPort=7002
SlurmdPort=7003
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu
#JobCompPass=hunter2
include /etc/slurm/nodes.conf
""",
    "nodes.conf": """NodeName=DEFAULT Procs=2 State=UNKNOWN
NodeName=node[1-2] Gres=gpu:v100:2
PartitionName=debug Nodes=ALL Default=YES MaxTime=1:00:00
""",
    "gres.conf": "Name=gpu Type=v100 File=/dev/nvidia[0-1]\n",
    "cgroup.conf": "ConstrainDevices=yes\n",
}


@pytest.fixture(scope="session", autouse=True)
def by_hand(lab, tmp_path_factory):
    """Returns the inventory that was imported from the cluster's files."""

    def build(name, root):
        root.output(ACCOUNTS.format(munge=970 + int(name[-1])))
        install(root, f"munge slurm-client {daemon_of(name)}")
        start(lab, root, FILES, daemon_of(name))

    on_each(lab, build)
    lab.root("node0").wait_for("sinfo --noheader --format=%T,%D", "idle,2")
    return import_cluster(lab, tmp_path_factory.mktemp("site"))
