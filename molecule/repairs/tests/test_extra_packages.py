"""slurm_packages."""

ON_NODE1 = {"slurm_packages": "{{ ['ncdu'] if inventory_hostname == 'node1' else [] }}"}


def test_a_package_reaches_its_hosts_and_comes_back_when_removed(lab, user):
    assert "Would install: ncdu." in lab.site("--check", **ON_NODE1).output
    assert not lab.host("node1").exists("ncdu")

    assert lab.site(**ON_NODE1).changed_hosts == {"node1"}
    assert user.output("srun --nodelist=node1 ncdu --version").startswith("ncdu")
    assert not lab.host("node2").exists("ncdu")

    lab.root("node1").output("dpkg --remove ncdu")
    assert lab.site(**ON_NODE1).changed_hosts == {"node1"}
    assert lab.site(**ON_NODE1).changed_hosts == set()
    assert lab.site().changed_hosts == set()
    assert lab.host("node1").exists("ncdu")


def test_a_package_that_is_unknown_or_would_remove_another_fails_the_run_and_harms_no_job(lab, user):
    job = user.submit("--nodelist=node1")
    identity = user.job_identity(job)
    text = lab.failure("site", slurm_packages=["htpo"]).text
    assert "htpo cannot be installed: No package matching 'htpo' is available Fix:" in text
    assert "remove is disabled" in lab.failure("site", slurm_packages=["systemd-timesyncd"]).text
    assert lab.host("node1").service("chrony").is_running
    assert user.job_identity(job) == identity
