"""These run in order, on one cluster."""

import pytest

pytestmark = pytest.mark.usefixtures("jobs")

SITE = {"slurm_site_roles": {"first": ["firewall"], "before_slurm": ["agent"]}, "agent_server": "hq"}
FAULT = ("touch /etc/agent-fault", "rm /etc/agent-fault")


@pytest.fixture
def demo(lab):
    return lab.session("demo")


def takes_jobs(demo, node):
    return demo.run(f"srun --immediate=5 --nodelist={node} true").rc == 0


def test_add_node_lets_in_only_the_node_whose_roles_succeed(lab, demo):
    lab.up("--compute", "3")
    with lab.planted("node3", *FAULT):
        run = lab.failure("add_node", nodes="node[2-3]", **SITE)
        assert "The site role agent failed on node3." in run.text
        assert demo.output("srun -w node2 cat /etc/at-first /run/agent") == "no slurmd\nnode2 reports to hq"
        assert not takes_jobs(demo, "node3")

        run = lab.try_site("--skip-tags=agent", **SITE)
        assert not takes_jobs(demo, "node3")
        assert not run.ok
        assert "stays drained until all of its site roles have run" in run.text
        waiting = demo.submit("--nodelist=node3 --output=agent.out", "cat /run/agent", state="PENDING")

    lab.play("add_node", nodes="node3", **SITE)
    demo.wait_for(f"squeue --noheader --states=all --jobs={waiting} --format=%T", "COMPLETED", seconds=90)
    assert demo.output("cat agent.out") == "node3 reports to hq"


def test_a_node_in_service_keeps_its_job_and_takes_no_new_one(lab, demo):
    job = demo.submit("--nodelist=node2 --mem=10")
    identity = demo.job_identity(job)
    with lab.planted("node2", *FAULT):
        run = lab.failure("site", slurm_config={"KillWait": 17}, **SITE)
        assert "The site role agent failed on node2." in run.text
        assert lab.node_state("node2") == "draining slurmwright: a site role failed: agent"
        assert demo.job_identity(job) == identity
        demo.output(f"scancel {job}")
        assert [takes_jobs(demo, node) for node in ("node2", "node3")] == [False, True]
        assert "17 sec" in demo.output("scontrol show config | grep KillWait")
    assert "Checked and in service: node2" in lab.site(**SITE).text
    assert takes_jobs(demo, "node2")


def test_what_a_role_undoes_is_put_back_in_the_same_run(lab, demo):
    roles = {"before_slurm": "{{ ['overwrites'] if inventory_hostname == 'node3' else [] }}"}
    ours = "grep -c 'BEGIN Slurmwright' /etc/hosts /etc/pam.d/sshd; grep -c printer /etc/hosts"
    # Twice, since the second run starts from the receipts of the first.
    for _ in range(2):
        lab.site(slurm_site_roles=roles)
        assert lab.root("node3").output(ours).split() == ["/etc/hosts:1", "/etc/pam.d/sshd:1", "1"]
        assert takes_jobs(demo, "node3")


def test_a_failure_on_the_controller_stops_the_run_before_slurm_changes(lab):
    files = lab.live_files()
    with lab.planted("node0", *FAULT):
        run = lab.failure("site", slurm_config={"KillWait": 18}, **SITE)
    assert "The site role agent failed on node0. The run stops before it changes Slurm" in run.text
    assert lab.live_files() == files


def test_maintenance_resumes_a_node_only_after_its_roles(lab, demo):
    asked = {"nodes": "node2", "slurm_maintain_upgrade": False, **SITE}
    with lab.planted("node2", *FAULT):
        assert "The site role agent (before_slurm) failed on node2." in lab.failure("maintain", **asked).text
        assert not takes_jobs(demo, "node2")
    lab.play("maintain", **asked)
    assert takes_jobs(demo, "node2")
