"""These run in order, and leave the lab with fewer hosts."""

import yaml


def unlist(lab, group, name):
    path = lab.folder / "inventory.yml"
    inventory = yaml.safe_load(path.read_text())
    del inventory[group]["hosts"][name]
    path.write_text(yaml.safe_dump(inventory))


def test_a_node_that_is_only_deleted_from_the_inventory_is_refused(lab):
    unlist(lab, "slurm_compute", "node2")
    run = lab.failure("site")
    assert "inventory (node2): it has left the inventory, and would keep the munge key" in run.text
    assert run.changed_hosts == set()


def test_its_key_stops_working_once_the_jobs_allow_a_new_one(lab, user):
    old, job = lab.munge_key("node0"), user.submit("--nodelist=node1")
    run = lab.failure("remove_node", nodes="node2", slurm_drain_timeout=3)
    assert f"these still run: {job}" in run.text
    assert user.output("sinfo --noheader --format=%N") == "node1"
    assert "node2: it has left the cluster, and its munge key still works" in lab.failure("site").text
    assert "key_at_large (node2)" in lab.failure("doctor").text
    user.output(f"scancel {job}")
    lab.play("remove_node", nodes="node2")
    assert lab.munge_key("node1") == lab.munge_key("node0") != old
    assert lab.container("node2").exec_run("timeout 20 sbatch --wrap=true").exit_code != 0
    assert lab.site().changed_hosts == set()
