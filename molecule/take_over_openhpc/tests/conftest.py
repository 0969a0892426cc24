import pytest

from handkit import GPU_FILES, PLAIN_KEYS, TWO_NODES, daemon_of, import_cluster, on_each, start
from upgradekit import repack_rpms

FILES = GPU_FILES | {
    "slurm.conf": f"""{PLAIN_KEYS}SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
SlurmctldParameters=enable_configless
ReturnToService=1
{TWO_NODES}"""
}
INSTALL = """set -e
printf '[OpenHPC]\\nbaseurl=file:///home/openhpc\\ngpgcheck=0\\n' >/etc/yum.repos.d/OpenHPC.repo
useradd --system --uid 202 slurm
dnf install -y slurm-{}-ohpc
install -d -o slurm /var/spool/slurmctld /var/spool/slurmd
echo 'SLURMD_OPTIONS="--conf-server node0"' >/etc/sysconfig/slurmd
sed -i /^ConditionPathExists/d /usr/lib/systemd/system/slurm*.service
"""


@pytest.fixture(scope="session", autouse=True)
def by_hand(lab, tmp_path_factory):
    repack_rpms(lab.root("node0"), "/home/openhpc", "-ohpc", "")

    def build(name, root):
        root.output(INSTALL.format(daemon_of(name)), 300)
        start(lab, root, FILES if name == "node0" else {}, daemon_of(name))

    build("node0", lab.root("node0"))
    on_each(lab, build, ["node1", "node2"])
    lab.root("node0").wait_for("sinfo --noheader --format=%T,%D", "idle,2")
    return import_cluster(lab, tmp_path_factory.mktemp("site"))
