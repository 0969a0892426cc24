"""munged reads its key only when it starts, so its file says nothing of the key that it holds."""

import pytest

from labkit import eventually

HOLD_ANOTHER_KEY = (
    "cd /etc/munge && cp -p munge.key /root/right && head -c 128 /dev/urandom >munge.key && "
    "systemctl restart munge && cat /root/right >munge.key && touch --date=2020-01-01 munge.key"
)


@pytest.mark.parametrize("name", ["node1", "node0"])
def test_site_yml_restarts_a_munged_that_holds_another_key_than_its_file(lab, jobs, name):
    with lab.planted(name, HOLD_ANOTHER_KEY, "systemctl restart munge"):
        starts = lab.starts()
        assert name in lab.site("--check", "--tags=munge").changed_hosts
        assert lab.restarted_since(starts) == set()
        lab.site()
        assert lab.restarted_since(starts) == {(name, "munge")}
        eventually(lambda: lab.session("demo").run("srun --immediate=5 -N2 true").rc, 0)


def test_a_munged_that_reads_another_file_fails_the_run(lab, jobs):
    plant = (
        "head -c 128 /dev/urandom | install -o munge -m 400 /dev/stdin /etc/munge/other.key && "
        "sed -i.right '$aOPTIONS=--key-file=/etc/munge/other.key' /etc/default/munge && "
        "systemctl restart munge"
    )
    remove = (
        "mv /etc/default/munge.right /etc/default/munge; rm /etc/munge/other.key; systemctl restart munge"
    )
    with lab.planted("node2", plant, remove):
        run = lab.failure("site", "--tags=munge")
    assert "munged does not hold the key in /etc/munge/munge.key" in run.text
