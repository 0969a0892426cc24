import base64
import re

from labkit import PROJECT


def test_a_second_run_changes_nothing_and_restarts_nothing(lab):
    before = lab.starts()
    assert lab.site().changed_hosts == set()
    assert lab.site("--check").changed_hosts == set()
    assert lab.restarted_since(before) == set()


def test_a_node_that_is_already_right_costs_one_call(lab):
    run = lab.site("-vvv", slurm_skip_unchanged=True)
    assert run.changed_hosts == set()
    assert len(re.findall(rf"<{lab.members['node1']}> SSH: EXEC", run.output)) == 1


def test_a_wrong_munge_key_is_replaced_without_showing_the_right_one(lab, user):
    key = lab.munge_key("node0")
    lab.root("node2").output("head -c 128 /dev/urandom >/etc/munge/munge.key; systemctl restart munge")
    before = lab.starts()
    run = lab.site("-vvv", "--diff", slurm_skip_unchanged=True)
    assert [lab.munge_key(name) for name in lab.members] == [key] * 3
    assert lab.restarted_since(before) == {("node2", "munge")}
    assert user.output("srun --nodelist=node2 hostname") == "node2"
    raw = base64.b64decode(key)
    for form in (key[:24], raw.hex()[:24], repr(raw[:12])[2:-1]):
        assert form not in run.output
    for path in PROJECT.rglob("*"):
        if path.is_file() and not {".venv", ".git"} & set(path.parts):
            assert raw not in path.read_bytes()
            assert key.encode() not in path.read_bytes()


def test_restarted_hosts_return_to_service_unaided(lab, user):
    before = lab.starts()
    for name in lab.members:
        lab.container(name).stop()
    # The nodes come up first, and find no controller to fetch their configuration from.
    for name in ("node1", "node2", "node0"):
        lab.boot(name)
    user.wait_for("srun --immediate=5 -N2 --gres=gpu:1 hostname | sort | xargs", "node1 node2", seconds=150)
    assert lab.restarted_since(before) >= {("node0", "slurmctld"), ("node1", "slurmd"), ("node2", "munge")}
