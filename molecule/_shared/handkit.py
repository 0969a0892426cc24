"""Builds a cluster by hand, as a site would have, and imports it as docs/import.md says."""

import base64
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import yaml

from labkit import PROJECT

_KEY = base64.b64encode(os.urandom(1024)).decode()
_ADDRESSES = "printf '{}' >>/etc/hosts && sed -i /^127.0.1.1/d /etc/hosts"
_INSTALL = """set -e
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {}
rm /usr/sbin/policy-rc.d
"""
# For a scenario to add its user, its folders and its nodes to.
PLAIN_KEYS = """ClusterName=physics
SlurmctldHost=node0
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu
"""
TWO_NODES = "NodeName=node[1-2] CPUs=2 Gres=gpu:v100:2\nPartitionName=debug Nodes=ALL Default=YES\n"
GPU_FILES = {
    "gres.conf": "Name=gpu Type=v100 File=/dev/nvidia[0-1]\n",
    "cgroup.conf": "ConstrainDevices=yes\n",
}


def on_each(lab, work, hosts=None):
    """Calls `work` with each host's name and root's shell there."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: work(name, lab.root(name)), hosts or lab.members))


def daemon_of(name):
    return "slurmctld" if name == "node0" else "slurmd"


def install(root, packages):
    root.output(_INSTALL.format(packages), 900)


def start(lab, root, files, daemons, folder="/etc/slurm"):
    root.output(_ADDRESSES.format("".join(f"{address} {name}\\n" for name, address in lab.members.items())))
    for name, text in files.items():
        root.write(f"{folder}/{name}", text)
        root.output(f"chmod {755 if text.startswith('#!') else 644} {folder}/{name}")
    root.output(f"echo {_KEY} | base64 -d | install -o munge -g munge -m 400 /dev/stdin /etc/munge/munge.key")
    root.output(
        f"systemctl daemon-reload && systemctl enable munge {daemons} && systemctl restart munge {daemons}"
    )


def import_cluster(lab, scratch, *options, folder="/etc/slurm", hosts=None):
    """From here on, the lab's runs use the imported inventory. Returns its folder.

    `hosts` maps the cluster's names to the lab's hosts, with the controller first.
    """
    packed = lab.root(next(iter(hosts.values())) if hosts else "node0").output(
        f"tar -cz -C {folder} . | base64"
    )
    (scratch / "old").mkdir()
    subprocess.run(["tar", "-xz", "-C", scratch / "old"], input=base64.b64decode(packed), check=True)
    subprocess.run(
        ["slurmwright", "import", "old/slurm.conf", "-o", "inventory", *options], cwd=scratch, check=True
    )
    lab.inventory = scratch / "inventory"
    connection = yaml.safe_load((lab.folder / "inventory.yml").read_text())["all"]["vars"]
    own = {key: value for key, value in connection.items() if key.startswith("ansible_")}
    (lab.inventory / "host_vars").mkdir()
    for name, host in (hosts or {name: name for name in lab.members}).items():
        reached = own | {"ansible_host": lab.members[host], "ansible_connection": "ssh"}
        (lab.inventory / f"host_vars/{name}.yml").write_text(yaml.dump(reached))
    return lab.inventory


def edit(inventory, old, new):
    path = inventory / "group_vars/all.yml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def script_in_docs(heading):
    """The first block of shell under this heading of docs/import.md."""
    return re.search(rf"(?s)\n#+ {heading}\n.*?```sh\n(.*?)```", (PROJECT / "docs/import.md").read_text())[1]
