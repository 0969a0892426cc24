from contextlib import ExitStack, contextmanager

import pytest

from faultkit import CLOCK_AHEAD

OWN_BUILD = "printf '#!/bin/sh\\necho slurm 22.05.8\\n' | install /dev/stdin /usr/local/bin/sinfo"


@contextmanager
def planted(lab, faults):
    """`faults` gives each host a command that plants a fault, and one that takes it away."""
    with ExitStack() as stack:
        for name, commands in faults.items():
            stack.enter_context(lab.planted(name, *commands))
        yield


def refusal(lab, *options, **variables):
    run = lab.try_site(*options, **variables)
    assert not run.ok
    assert run.changed_hosts == set()
    assert "Refused, for" in run.text, run.output
    assert "Traceback" not in run.text
    return run.text


def fingerprints(lab):
    files = "find /etc /var/lib /usr/local -type f -not -path '/var/lib/systemd/*' -exec sha256sum {} +"
    return {name: lab.root(name).output(f"{files} | sort | sha256sum") for name in lab.members}


def test_check_mode_on_bare_hosts_says_what_it_would_install_and_changes_nothing(lab):
    before = fingerprints(lab)
    run = lab.site("--check", "--diff")
    assert "Would install: slurm-client, slurm-wlm-basic-plugins, slurmd" in run.text
    assert "hardware (node[1-2]): not known yet" in run.text
    assert fingerprints(lab) == before


def test_hosts_that_disagree_on_an_id_are_named(lab):
    faults = {
        "node1": ("useradd -r -u 901 munge", "userdel munge"),
        "node2": ("useradd -r -u 902 munge", "userdel munge"),
    }
    with planted(lab, faults):
        assert "munge's uid: the hosts disagree: 901 on node1; 902 on node2" in refusal(lab)


def test_every_fault_is_listed_at_once(lab):
    faults = {
        "node0": ("mkdir /etc/slurm; echo ClusterName=old >/etc/slurm/slurm.conf", "rm -r /etc/slurm"),
        "node1": (OWN_BUILD, "rm /usr/local/bin/sinfo"),
        "node2": ("hostname gpu7", "hostname node2"),
    }
    with planted(lab, faults):
        text = refusal(
            lab,
            slurm_users={"student": {"uid": 1500}},
            slurm_network="198.51.100.0/24",
            slurm_config={"PrologTimeout": 30},
        )
    assert "slurm.conf (node0): Slurmwright did not write it" in text
    assert "Slurm (node1): it was built from source, in /usr/local" in text
    assert "hostname (node2): it is gpu7" in text
    assert "student's uid (node[0-2]): 1500 belongs to demo" in text
    assert "slurm_network (node1): the host has no address in 198.51.100.0/24" in text
    assert "lacks this key, which came in 25.05" in text


def test_clock_skew_is_reported_first(lab):
    with lab.planted("node2", *CLOCK_AHEAD), lab.planted("node2", "hostname gpu7", "hostname node2"):
        text = refusal(lab)
    assert (
        "2 faults: - clock skew: against the controller node0, the clock is 10 minutes ahead on node2" in text
    )


def test_a_name_that_the_sites_dns_lacks_is_named(lab):
    no_dns = "cp /etc/nsswitch.conf /root; sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf"
    with planted(lab, {"node1": (no_dns, "mv /root/nsswitch.conf /etc")}):
        text = refusal(lab, slurm_manage_hosts_file=False)
    assert "slurm_manage_hosts_file (node1): it is off, but node[0,2] does not resolve" in text


def test_no_key_is_made_while_a_member_is_out_of_sight(lab):
    assert "node2 could not be asked" in refusal(lab, "--limit", "node0,node1")


def test_a_host_that_cannot_be_probed_stops_the_run_for_all(lab):
    with planted(lab, {"node1": ("mv /usr/bin/python3 /root", "mv /root/python3 /usr/bin")}):
        assert "probe (node1): it failed" in refusal(lab)


def test_an_unreachable_controller_is_named(lab):
    with lab.stopped("node0"):
        assert "slurm_controller (node0): the controller cannot be reached" in refusal(lab)


@pytest.fixture
def node3_of_the_other_release(lab):
    lab.up("--compute", "3", "--os", "debian12" if lab.system == "debian13" else "debian13")
    yield
    lab.remove("node3")
    lab.up("--compute", "2", "--os", lab.system)


@pytest.mark.usefixtures("node3_of_the_other_release")
def test_a_version_mix_is_refused(lab):
    expected = {
        "debian13": "22.05 on node3 is too old for the controller's 24.11",
        "debian12": "24.11 on node3 is newer than the controller's 22.05",
    }
    assert expected[lab.system] in refusal(lab)
