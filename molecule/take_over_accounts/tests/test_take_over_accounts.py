import re

import pytest
import yaml

from handkit import edit, import_cluster, on_each, script_in_docs
from labkit import WatchedJobs

# A run adds the user slurm to the account root, and detects the nodes' memory.
POLICY = """sacctmgr dump physics file=/root/dump >/dev/null && grep -v "^User - 'slurm'" /root/dump
sacctmgr --parsable2 show qos
scontrol --oneliner show reservations | grep -v floating
scontrol show config | grep -E '^(Priority|AccountingStorageEnforce)'
scontrol show partitions | sed '/NodeSets=/d; s/,mem=[^,]*//'
mariadb -Ne 'SELECT @@innodb_buffer_pool_size'
systemctl show -P InvocationID mariadb"""


@pytest.fixture(scope="module")
def watched_jobs(lab):
    """The waiting one is in a reservation."""
    user = lab.session("demo")
    # srun complains of the site's absent plugin.
    both = "--reservation=class --error=/dev/null"
    jobs = WatchedJobs(user, f"{both} -w node2 --gres=gpu:2 -t 60", f"{both} --gres=gpu:1 -t 5")
    yield jobs
    jobs.finish()


def test_the_inventory_holds_the_policy_and_the_files_and_no_secret(by_hand):
    variables = yaml.safe_load((by_hand / "group_vars/all.yml").read_text())
    assert variables["slurm_accounts"]["vision"]["Users"] == {
        "demo": {"MaxJobs": 4, "Default": True},
        "admin": {"AdminLevel": "Operator", "Partition": ["debug"]},
    }
    assert variables["slurm_accounts"]["vision"]["Coordinators"] == ["admin"]
    assert variables["slurm_qos"]["debug"]["Preempt"] == "spare"
    assert variables["slurm_reservations"].keys() == {"class", "deadline"}
    assert variables["slurm_files"].keys() == {
        *("topology.conf", "plugstack.conf", "plugstack.conf.d/site.conf", "job_submit.lua", "prolog.d/log")
    }
    report = (by_hand / "REPORT.txt").read_text()
    for left in (
        "reservation floating",
        "/etc/slurm/epilog",
    ):
        assert left in report
    assert not [path for path in by_hand.rglob("*") if path.is_file() and "hunter" in path.read_text()]


def test_a_node_with_another_prolog_stands_in_the_way(lab, jobs):
    with lab.planted(
        "node1", "echo exit >>/etc/slurm/prolog.d/log", "sed -i /^exit/d /etc/slurm/prolog.d/log"
    ):
        refused = lab.failure("site")
    assert "slurm_files.prolog.d/log (node1): the host's differs" in refused.text
    assert refused.changed_hosts == set()


def test_the_check_shows_what_has_changed_since_the_listings(lab, jobs):
    modify = "sacctmgr -i modify qos debug set priority={}"
    with lab.planted("node0", modify.format(500), modify.format(10)):
        assert "~ qos debug: Priority 500 -> 10" in lab.site("--check", "--diff").text


def test_the_policy_and_the_records_are_the_same_afterwards(lab, jobs):
    root = lab.root("node0")
    before = root.output(POLICY).splitlines()
    assert "hunter2" not in lab.site("--check", "--diff", "-v").text
    assert "hunter2" not in lab.site("--diff", "-v").text
    assert root.output(POLICY).splitlines() == before
    assert root.output(f"sacct -nX -j {jobs.running} -o state") == "RUNNING"
    assert root.output("squeue -h -o %v | uniq") == "class"
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()


def test_from_then_on_the_inventory_rules(lab, jobs, by_hand):
    edit(by_hand, "Fairshare: 10", "Fairshare: 20")
    edit(by_hand, "demo,root", "demo,root,admin")
    (by_hand / "files/prolog.d/log").write_text("#!/bin/sh\necho new >/var/tmp/prolog\n")
    root = lab.root("node0")
    before = root.output("scontrol show reservation class")
    lab.site()
    assert root.output("sacctmgr -nP show assoc account=science format=fairshare") == "20"
    after = root.output("scontrol show reservation class")
    assert "admin" in after
    assert re.search(r"EndTime=\S+", before)[0] in after
    assert lab.session("demo").output("srun -w node1 -t 1 cat /var/tmp/prolog") == "new"


def test_after_the_way_out_an_import_with_no_listings_keeps_the_policy(lab, jobs, tmp_path):
    root = lab.root("node0")
    before = root.output(POLICY).splitlines()
    on_each(lab, lambda _, host: host.output(script_in_docs("The way out")))
    import_cluster(lab, tmp_path)
    lab.site()
    assert root.output(POLICY).splitlines() == before
