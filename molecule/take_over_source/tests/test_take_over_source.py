from handkit import edit, on_each, script_in_docs

PROGRAM = "readlink /proc/$(systemctl show -P MainPID {})/exe"
BUILD = "cd /opt/slurm && find bin sbin lib -type f | sort | xargs cat | sha256sum"
# It fails every start with our drop-in, or with the packages.
BREAK = """mkdir -p /etc/systemd/system/{0}.service.d
printf '[Service]\\nExecStartPre=test ! -e {1}\\n' >/etc/systemd/system/{0}.service.d/planted.conf"""
# It is a race whether systemd finds the daemon that a reconfigure starts. With this pid file, it never does.
LOSE = """mkdir -p /etc/systemd/system/{0}.service.d
printf '%s\\n' [Service] PIDFile=/run/planted.pid 'ExecStartPost=sleep 1' \\
    'ExecStartPost=-cp /run/{0}.pid /run/planted.pid' >/etc/systemd/system/{0}.service.d/planted.conf
systemctl daemon-reload"""
MEND = "rm /etc/systemd/system/{}.service.d/planted.conf; systemctl daemon-reload"


def test_the_check_tells_of_the_link_and_changes_nothing(lab, jobs):
    preview = lab.site("--check", "--diff")
    assert "Make /etc/slurm a link to /opt/slurm/etc on node[0-2]." in preview.text
    assert "Replace slurm.conf, gres.conf and cgroup.conf in /opt/slurm/etc on node[0-1]." in preview.text
    assert "+SlurmUser=root" in preview.text
    assert lab.root("node0").run("ls -d /etc/slurm /var/lib/slurmwright").stdout == ""


def test_any_run_first_makes_jobs_outlive_slurmds_unit(lab, jobs):
    lab.site("--tags=host_names")
    assert lab.root("node1").output("systemctl show -P KillMode slurmd") == "process"


def test_a_take_over_that_fails_goes_back_to_the_sites_units_with_the_jobs(lab, jobs):
    ours = "/etc/systemd/system/slurmd.service.d/slurmwright.conf"
    with (
        lab.planted("node2", BREAK.format("slurmd", ours), MEND.format("slurmd")),
        lab.planted("node0", LOSE.format("slurmctld"), MEND.format("slurmctld")),
    ):
        assert "rolled back" in lab.failure("site").text
    assert lab.root("node0").output("systemctl show -P ActiveState slurmctld") == "active"
    for name, daemon in (("node0", "slurmctld"), ("node1", "slurmd")):
        assert lab.root(name).output(f"systemctl show -P Type {daemon}") == "forking"
        assert lab.root(name).output("head -1 /opt/slurm/etc/slurm.conf") == "ClusterName=physics"
    for name in ("node1", "node2"):
        root = lab.root(name)
        assert root.output("systemctl show -P MainPID slurmd") == root.output("pgrep --exact slurmd"), name


def test_it_is_managed_where_it_is_though_the_first_run_is_killed(lab, jobs):
    before = lab.root("node1").output(BUILD)
    with lab.planted("node1", LOSE.format("slurmd"), MEND.format("slurmd")):
        lab.kill_after("slurmctld : Start or reconfigure", "site")
        if lab.system != "debian12":
            # Slurm 22.05 keeps its process through a reconfigure.
            lab.root("node1").wait_for("systemctl show -P ActiveState slurmd", "inactive")
        assert "A test GPU job ran on node2" in lab.site(slurm_test_jobs=True).text
    for name in lab.members:
        assert lab.root(name).output("cat /opt/slurm/etc/slurm.conf").startswith("# Managed by Slurmwright.")
        assert not lab.host(name).file("/usr/bin/sinfo").exists
    assert lab.root("node1").output(BUILD) == before
    assert lab.root("node0").output("ps -o user= -C slurmctld | sort -u") == "root"
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()


def test_a_change_the_doctor_and_a_backup_work_on_it(lab, jobs, by_hand):
    edit(by_hand, "slurm_partitions:\n", "slurm_partitions:\n  short: {Nodes: node2}\n")
    lab.site()
    assert lab.session("demo").output("srun --partition=short hostname") == "node2"
    lab.play("doctor")
    lab.root("node0").output("echo private >/var/spool/other/mail")
    lab.play("backup")
    packed = lab.root("node0").output("tar -tzf $(ls /var/backups/slurm*/*.tar.gz | tail -1)").split()
    assert {"state/job_state", "etc/prolog"} <= set(packed)
    assert "state/other/mail" not in packed


def test_a_move_to_packages_that_fails_goes_back_to_the_build(lab, jobs):
    with lab.planted("node0", BREAK.format("slurmctld", "/usr/sbin/slurmctld"), MEND.format("slurmctld")):
        assert "Going back" in lab.failure("upgrade").text
    assert lab.root("node0").output(PROGRAM.format("slurmctld")) == "/opt/slurm/sbin/slurmctld"
    assert lab.site().changed_hosts == set()


def test_upgrade_moves_it_to_packages_under_the_jobs(lab, jobs):
    lab.play("upgrade", slurm_upgrade_in_place=True)
    assert lab.root("node0").output(PROGRAM.format("slurmctld")).startswith("/usr/sbin/slurmctld")
    for name in ("node1", "node2"):
        assert lab.root(name).output(PROGRAM.format("slurmd")).startswith("/usr/sbin/slurmd")
    assert "packages have replaced the build" in lab.site(slurm_test_jobs=True).text


def test_the_old_build_can_go_from_a_host_that_has_no_job(lab, jobs, by_hand):
    edit(by_hand, "Prolog: /opt/slurm/etc/prolog", "Prolog: /etc/slurm/prolog")
    edit(by_hand, "  /opt/slurm/etc/prolog:", "  prolog:")
    lab.site()
    script = script_in_docs("From a build to packages").replace("rm -r", "umount /opt/slurm/etc; rm -r")
    on_each(lab, lambda _, root: root.output(script), ["node0", "node2"])
    lab.root("node2").output("systemctl restart slurmd")
    assert "A test GPU job ran on node2" in lab.site(slurm_test_jobs=True).text
