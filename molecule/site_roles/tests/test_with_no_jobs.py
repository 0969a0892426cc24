"""restore.yml and remove_node.yml build hosts too, and so prepare them twice."""

SITE = {"slurm_site_roles": {"before_slurm": ["overwrites"]}}
OURS = "grep -c 'BEGIN Slurmwright' /etc/hosts"


def test_a_restore_loads_its_backup_once(lab, user, tmp_path):
    lab.up("--compute", "3")
    lab.site()
    lab.play("backup", slurm_backup_to=str(tmp_path))
    archive = str(max(tmp_path.glob("*.tar.gz")))
    run = lab.play("restore", slurm_restore_from=archive, slurm_restore_overwrite="state", **SITE)
    assert run.output.count("TASK [restore : Load the backup") == 1
    assert lab.root("node0").output(OURS) == "1"
    assert user.output(f"srun --nodelist=node1 {OURS}") == "1"


def test_a_node_is_removed(lab, user):
    lab.play("remove_node", nodes="node3", **SITE)
    assert user.output("sinfo --noheader --format=%N") == "node[1-2]"
    assert lab.root("node0").output(OURS) == "1"
    assert not lab.host("node3").file("/etc/munge/munge.key").exists
