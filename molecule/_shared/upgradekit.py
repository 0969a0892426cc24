"""Repositories with a newer Slurm, in the lab's shared /home, and a way to see a cluster from outside."""

from pathlib import Path

from labkit import IS_EL

FOLDER = "/home/repository"


def make_repository(root, kind):
    """`kind` is next-release or next-patch. Returns the value for slurm_repository."""
    if IS_EL:
        version = repack_rpms(root, f"{FOLDER}-{kind}", "", ".next1")
        return {"url": f"{FOLDER}-{kind}", "key": False, "version": version[:5]}
    root.write("/root/make-repository", Path(__file__).with_name("make-newer-slurm").read_text())
    version = root.output(f"sh /root/make-repository {kind} {FOLDER}-{kind}", seconds=600).split()[-1]
    return {"url": f"{FOLDER}-{kind}", "key": False, "version": version[:5]}


def repack_rpms(root, folder, after_name, after_version):
    """Returns their version."""
    root.write("/root/repack-rpms", Path(__file__).with_name("repack-rpms").read_text())
    return root.output(f"bash /root/repack-rpms {folder} '{after_name}' '{after_version}'", 600).split()[-1]


def versions(lab, *hosts):
    """Of Slurm's installed packages, which must agree on each host. Debian numbers the NVML plugin apart."""
    shown = "dpkg-query -W -f '${db:Status-Status} ${Version} ${Package}\\n' 'slurm*'"
    listing = shown + " | awk '$1 == \"installed\" && $3 !~ /nvml/ { print $2 }' | sort -u"
    if IS_EL:
        listing = "rpm -qa --queryformat '%{VERSION}-%{RELEASE}\\n' 'slurm*' | sort -u"
    return {host: lab.root(host).output(listing) for host in hosts or lab.members}


def records(lab):
    """What the database holds of the jobs and steps that have ended."""
    ask = "sacct --allusers --starttime=now-1days --noheader --parsable2 --format=JobID,User,State,ExitCode"
    return {row for row in lab.root("node0").output(ask).splitlines() if "|COMPLETED|" in row}
