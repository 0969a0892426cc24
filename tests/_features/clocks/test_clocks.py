"""How each host keeps time."""

from builders import plan


def test_a_host_keeps_its_time_daemon_unless_servers_are_named():
    probes = {"n1": {"clock": {"daemon": "ntpsec", "is_synchronised": False}}}
    made = plan(probes=probes)
    assert [own["time"]["daemon"] for own in made["hosts"].values()] == ["chrony", "ntpsec", "chrony"]
    assert "time (n1): ntpsec is installed, but the clock is not synchronised" in made["warnings"]
    hosts = plan(probes=probes, slurm_time_servers=["head", "ntp.example.org"])["hosts"]
    assert (hosts["head"]["time"]["serves"], hosts["head"]["time"]["servers"]) == (True, ["ntp.example.org"])
    assert (hosts["n1"]["time"]["daemon"], hosts["n1"]["time"]["servers"]) == (
        "chrony",
        ["head", "ntp.example.org"],
    )
    assert plan(slurm_manage_time=False)["hosts"]["n1"]["time"] is None
