"""Faults that last for one run. Each is planted and mended so that it costs no job by itself."""

from contextlib import contextmanager
from dataclasses import dataclass

from drawn.site import NODES


def _folder(hosts, key):
    return hosts.output(f"scontrol show config | sed -n 's/^{key} *= //p' | grep ^/.").strip()


@dataclass(frozen=True)
class StoppedDaemon:
    host: str
    unit: str

    @contextmanager
    def planted(self, site, observer):
        site.hosts.output(f"systemctl stop {self.unit}", self.host)
        try:
            yield
        finally:
            # Stopping one unit may have stopped those that need it.
            units = "munge slurmd" if self.host in NODES else "munge mariadb slurmdbd slurmctld"
            site.hosts.run(f"for unit in {units}; do systemctl start $unit; done", self.host)


@dataclass(frozen=True)
class FullDisk:
    """The folder's files move to a small tmpfs, which is then filled."""

    host: str
    folder: str

    @contextmanager
    def planted(self, site, observer):
        key, slash, rest = self.folder.partition("/")
        folder = (key and _folder(site.hosts, key)) + slash + rest
        stop, start = (
            f"systemctl {verb} slurmctld" if key == "StateSaveLocation" else ":" for verb in ("stop", "start")
        )
        plant = f"""set -e; mkdir -p {folder}; {stop}
            cp -aT {folder} /run/drawn-copy
            mount -t tmpfs -o size=$(($(du -sk /run/drawn-copy | cut -f1) + 1024))k drawn {folder}
            cp -aT /run/drawn-copy {folder}; rm -r /run/drawn-copy; {start}
            cat /dev/zero >{folder}/.filler || true"""
        mend = f"""set -e; rm -f {folder}/.filler; {stop}
            cp -aT {folder} /run/drawn-copy
            umount --lazy {folder}; find {folder} -xdev -mindepth 1 -delete
            cp -aT /run/drawn-copy {folder}; rm -r /run/drawn-copy; {start}"""
        site.hosts.output(plant, self.host)
        try:
            yield
        finally:
            site.hosts.output(mend, self.host)


@dataclass(frozen=True)
class LostState:
    """The state folder is empty and root's, as after a boot on which its mount failed."""

    @contextmanager
    def planted(self, site, observer):
        folder = _folder(site.hosts, "StateSaveLocation")
        site.hosts.output(f"systemctl stop slurmctld && mount -t tmpfs -o size=16m,mode=755 drawn {folder}")
        try:
            yield
        finally:
            site.hosts.output(
                f"systemctl stop slurmctld; umount --lazy {folder} && systemctl start slurmctld"
            )


@dataclass(frozen=True)
class StoppedNode:
    node: str

    @contextmanager
    def planted(self, site, observer):
        hosts = site.hosts
        hosts.output(f"scontrol update NodeName={self.node} State=DRAIN Reason=unplugged")
        observer.free(self.node)
        hosts.output(f'until [ -z "$(squeue --noheader --all --nodelist={self.node})" ]; do sleep 0.5; done')
        observer.hold_again()
        observer.settle()
        hosts.docker.stop(hosts.container(self.node))
        try:
            yield
        finally:
            site.boot()
            # The node has missed the run, and takes jobs again only once it has caught up.
            site.play("site")
            hosts.run(f"scontrol update NodeName={self.node} State=RESUME")


def draw_fault(draw):
    node = draw.choice(NODES)
    daemons = [("node0", unit) for unit in ("slurmctld", "slurmctld", "slurmdbd", "mariadb", "munge")]
    daemons += [(node, unit) for unit in ("slurmd", "slurmd", "munge")]
    disks = [
        ("node0", folder)
        for folder in ("StateSaveLocation", "/etc/slurm", "/var/lib/slurmwright", "/var/tmp")
    ]
    disks += [(node, folder) for folder in ("SlurmdSpoolDir/conf-cache", "/var/lib/slurmwright")]
    faults = [
        StoppedDaemon(*draw.choice(daemons)),
        FullDisk(*draw.choice(disks)),
        LostState(),
        StoppedNode(node),
    ]
    return draw.choices(faults, weights=(6, 5, 2, 1))[0]
