"""Which daemons a change restarts, at the releases where Slurm learned to reload more."""

import json

import pytest

from builders import cluster, hardware
from slurmwright._cluster import restarts

ALL, NONE = {"slurmctld", "n1", "n2"}, set()
RELEASES = ("23.02", "23.11", "24.05", "24.11")


def made(version, **options):
    return cluster(version, hardware([(0, "Tesla T4")]), **options)


def on_n2(**settings):
    return {"hosts": {"n2": {"slurm_node": settings}}}


@pytest.mark.parametrize(
    ("options", "restarted"),
    [
        ({"slurm_config": {"KillWait": 5}}, [NONE] * 4),
        ({"slurm_config": {"SlurmdPort": 7000}}, [ALL] * 4),
        ({"groups": {"slurm_controller": ["head", "spare"]}}, [ALL] * 4),
        ({"slurm_config": {"SchedulerType": "sched/builtin"}}, [ALL, NONE, NONE, NONE]),
        (
            {"slurm_config": {"SlurmctldParameters": "idle_on_node_suspend"}},
            [{"slurmctld"}, NONE, NONE, NONE],
        ),
        ({"slurm_config": {"EpilogSlurmctld": "/bin/true"}}, [{"slurmctld"}, NONE, NONE, NONE]),
        ({"slurm_cgroup_config": {"ConstrainCores": False}}, [{"n1", "n2"}, NONE, NONE, NONE]),
        ({"slurm_configless": False}, [ALL, *[{"n1", "n2"}] * 3]),
        ({"nodes": ["n1", "n2", "n3"]}, [ALL, ALL, ALL, NONE]),
        (on_n2(NodeAddr="192.0.2.9"), [ALL, ALL, ALL, NONE]),
        (on_n2(RealMemory=1000), [{"slurmctld", "n2"}, NONE, NONE, NONE]),
        (on_n2(Port=7000), [{"slurmctld", "n2"}, *[{"n2"}] * 3]),
        ({"hosts": {"n2": {"slurm_gpus": []}}}, [{"slurmctld", "n2"}, *[{"n2"}] * 3]),
    ],
)
def test_a_daemon_restarts_only_for_what_its_release_cannot_reload(options, restarted):
    for version, expected in zip(RELEASES, restarted, strict=True):
        controller, nodes = restarts.needed_between(made(version), made(version, **options))
        assert nodes | ({"slurmctld"} if controller else NONE) == expected, version


def test_the_announcement_follows_the_files_and_not_their_order():
    text = restarts.announcement({"a": "1", "b": "2"})
    assert text == restarts.announcement({"b": "2", "a": "1"}) != restarts.announcement({"a": "1", "b": "3"})
    assert json.loads(text) == {"format": 1, "config": restarts.digest({"a": "1", "b": "2"})}
