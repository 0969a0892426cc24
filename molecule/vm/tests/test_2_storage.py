import re
import time

import pytest

ON_NODE = "srun -w node1 --mem=200M sh -c"
STRANGER = "198.51.100.99"
# The longest that an NFS client trusts what it knows of a file, by default.
ATTRIBUTE_CACHE_SECONDS = 60


def report(session, where=""):
    rows = [re.split(r" {3,}", line) for line in session.output(f"{where} diskusage_report").splitlines()]
    return {(row[0], row[1]): row[2:] for row in rows[1:]}


def test_a_mount_that_would_hide_a_file_is_refused_before_any_change(build):
    assert (
        "slurm_storage.home (node1): a mount at /home would hide /home/old/thesis.tex" in build.refused.text
    )
    assert build.refused.changed_hosts == set()


def test_a_job_writes_to_an_nfs_home_that_the_other_guest_reads(alice):
    job = alice.submit("-w node1", "hostname; findmnt -no FSTYPE -T .", state="COMPLETED")
    assert alice.output(f"cat slurm-{job}.out").split() == ["node1", "nfs4"]


def test_root_is_squashed_and_data_sets_are_read_only(lab, alice):
    assert "Permission denied" in lab.root("node1").run("ls /home/alice").stderr
    assert "Read-only file system" in alice.run(f"{ON_NODE} 'touch /datasets/new'").stderr


def test_modules_come_from_the_served_tree(alice):
    assert alice.batch("#!/bin/bash\nmodule load tool\nsay shared", "-w node1") == "shared"


def test_scratch_is_private_and_a_project_is_its_groups(lab, alice):
    shown = alice.output(f"{ON_NODE} 'touch /project/vision/a; stat -c \"%n %U %G %a\" $SCRATCH /project/*'")
    assert shown.splitlines() == ["/scratch/alice alice alice 700", "/project/vision root vision 2770"]
    assert lab.session("bob").output("stat -c %G /project/vision/a && rm -f /project/vision/a") == "vision"
    assert "Permission denied" in lab.session("carol").run("ls /project/vision").stderr


@pytest.mark.parametrize(
    ("folder", "whose", "megabytes", "files"),
    [("/home/alice", "user alice", 10, 100), ("/project/vision", "group vision", 20, 50)],
    ids=["ext4", "xfs"],
)
def test_a_quota_stops_a_write_and_shows_on_both_guests(alice, folder, whose, megabytes, files):
    key = (folder.rpartition("/")[0], whose)
    alice.output(f"mkdir {folder}/t")
    try:
        written = alice.run(
            f"{ON_NODE} 'dd if=/dev/zero of={folder}/t/big bs=256k count=100 oflag=sync'", 300
        )
        assert "Disk quota exceeded" in written.stderr
        for where in ("", "srun -w node1"):
            used, limit = report(alice, where)[key][0].split(" / ")
            assert limit == f"{megabytes}M"
            assert megabytes - 1 < float(used.removesuffix("M")) <= megabytes
        many = alice.run(f"{ON_NODE} 'cd {folder}/t; rm big; touch $(seq {files})'")
        assert "Disk quota exceeded" in many.stderr
        assert report(alice, "srun -w node1")[key][1:] == [f"{files} / {files}", "FULL"]
    finally:
        alice.output(f"rm -r {folder}/t")


def test_the_report_has_each_limit_and_its_exceptions(lab):
    rows = report(lab.session("bob"), "srun -w node1")
    limits = {
        key: [cell.split(" / ")[1] for cell in row] for key, row in rows.items() if key[1] != "everyone"
    }
    assert limits == {
        ("/home", "user bob"): ["30M", "100"],
        ("/project", "group vision"): ["20M", "50"],
        ("/scratch", "user bob"): ["15M", "no limit"],
        ("/scratch", "group vision"): ["no limit", "20"],
    }


def days_ago(lab, days):
    """Only the clock can make a file's change time old."""
    return lab.planted("node0", f"date -s '-{days} days'", f"date -s '+{days} days'")


def test_the_purge_removes_just_what_no_client_has_used_in_its_week_of_notice(lab, alice):
    server, client = lab.root("node0"), lab.root("node1")
    as_alice = "setpriv --reuid=alice --regid=alice --clear-groups --reset-env sh -c"
    make = "mkdir run; touch old run/old ~/old; ln -s ~ run/home; echo x >read; ln -s read link"
    use = f"{as_alice} 'cat /scratch/alice/link'"
    purge, timer = "systemctl start slurmwright-purge.service", "slurmwright-purge.timer"
    assert server.output(f"systemctl is-active {timer}") == "active"
    with lab.planted("node0", f"systemctl stop {timer}", f"systemctl start {timer}"):
        with days_ago(lab, 69):
            server.output(f"{as_alice} 'cd /scratch/alice; {make}'")
            client.output(use)
        with days_ago(lab, 8):
            server.output(purge)
        listed = set(re.findall(r" /scratch/alice/(.*)", alice.output("cat /scratch/.purge/alice")))
        # The client may hold a delegation of the file that it read, which counts as open.
        assert listed - {"read"} == {"link", "old", "run/home", "run/old"}
        alice.output("cd $SCRATCH; ls old; touch new; touch -d '-200 days' unpacked")
        time.sleep(ATTRIBUTE_CACHE_SECONDS + 1)
        client.output(use)
        server.output(purge)
    left = alice.output("cd $SCRATCH; find . ! -type d | sort").split()
    assert left == ["./link", "./new", "./read", "./unpacked"]
    alice.output("ls ~/old")


def test_a_stranger_on_the_network_gets_past_neither_the_firewall_nor_the_exports(lab):
    server, node = lab.root("node0"), lab.root("node1")
    knock = 'python3 -c \'import socket; socket.create_connection(("node0", {}), 5, ("{}", 0))\''
    with lab.planted(
        "node1", f"ip address add {STRANGER}/24 dev eth1", f"ip address del {STRANGER}/24 dev eth1"
    ):
        for port in (2049, 875, 6817):
            assert node.run(knock.format(port, "node1")).rc == 0
            assert "timed out" in node.run(knock.format(port, STRANGER)).stderr
    clients = set(re.findall(r"(\S+)\((?=.*,root_squash)", server.output("exportfs -v")))
    assert clients == {"198.51.100.10", "198.51.100.11"}
