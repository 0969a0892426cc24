"""Repositories with a newer Slurm, in the lab's shared /home, and a way to see a cluster from outside."""

from pathlib import Path

FOLDER = "/home/repository"


def make_repository(root, kind):
    """`kind` is next-release or next-patch. Returns the value for slurm_repository."""
    root.write("/root/make-repository", Path(__file__).with_name("make-newer-slurm").read_text())
    version = root.output(f"sh /root/make-repository {kind} {FOLDER}-{kind}", seconds=600).split()[-1]
    return {"url": f"{FOLDER}-{kind}", "key": False, "version": version[:5]}


def versions(lab, *hosts):
    """Of Slurm's installed packages, which must agree on each host. Debian numbers the NVML plugin apart."""
    shown = "dpkg-query -W -f '${db:Status-Status} ${Version} ${Package}\\n' 'slurm*'"
    listing = shown + " | awk '$1 == \"installed\" && $3 !~ /nvml/ { print $2 }' | sort -u"
    return {host: lab.root(host).output(listing) for host in hosts or lab.members}


def records(lab):
    """What the database holds of the jobs and steps that have ended."""
    ask = "sacct --allusers --starttime=now-1days --noheader --parsable2 --format=JobID,User,State,ExitCode"
    return {row for row in lab.root("node0").output(ask).splitlines() if "|COMPLETED|" in row}
