from upgradekit import repack_rpms, versions

NAMES = "rpm -qa --queryformat '%{NAME}\\n' 'slurm*' | sort"


def test_it_keeps_openhpcs_packages_and_holds_them(lab, jobs):
    assert "A test GPU job ran on node2" in lab.site().text
    node = lab.root("node1")
    assert node.output(NAMES).split() == ["slurm-ohpc", "slurm-slurmd-ohpc"]
    assert node.output("dnf --quiet versionlock list | grep -c ohpc") == "2"
    assert lab.live_files().startswith("# Managed by Slurmwright.")
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()


def test_a_further_part_comes_from_openhpc_too(lab, jobs):
    lab.site(slurm_accounting=True, slurm_database_memory="128M")
    assert "slurm-slurmdbd-ohpc" in lab.root("node0").output(NAMES).split()


def test_upgrade_takes_its_next_patch_under_the_jobs(lab, jobs):
    newer = repack_rpms(lab.root("node0"), "/home/openhpc", "-ohpc", ".next1")
    options = {"slurm_accounting": True, "slurm_database_memory": "128M", "slurm_backup_to": False}
    lab.play("upgrade", slurm_upgrade_in_place=True, **options)
    assert set(versions(lab).values()) == {newer}
    assert lab.root("node1").output("dnf --quiet versionlock list | grep -c next1") == "2"
