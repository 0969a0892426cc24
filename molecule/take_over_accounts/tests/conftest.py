import pytest

from handkit import GPU_FILES, PLAIN_KEYS, TWO_NODES, daemon_of, import_cluster, install, on_each, start

FILES = GPU_FILES | {
    "slurm.conf": f"""{PLAIN_KEYS}SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=node0
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:v100
EnforcePartLimits=ALL
PreemptType=preempt/qos
PreemptMode=REQUEUE
TopologyPlugin=topology/tree
JobSubmitPlugins=lua
Prolog=/etc/slurm/prolog.d/*
Epilog=/etc/slurm/epilog
{TWO_NODES}""",
    "topology.conf": "SwitchName=leaf Nodes=node[1-2]\n",
    "plugstack.conf": "include /etc/slurm/plugstack.conf.d/*.conf\n",
    "plugstack.conf.d/site.conf": "optional absent.so\n",
    "job_submit.lua": "function slurm_job_submit(job) job.comment = 'seen' return slurm.SUCCESS end\n"
    "function slurm_job_modify() return slurm.SUCCESS end\n",
    "prolog.d/log": "#!/bin/sh\necho $SLURM_JOB_ID >/var/tmp/prolog\n",
    "epilog": "#!/bin/sh\nDB_PASS=hunter3\n",
}
DATABASE = """set -e
systemctl start mariadb
mariadb -e "CREATE DATABASE jobs; GRANT ALL ON jobs.* TO keeper@localhost IDENTIFIED BY 'hunter2'"
install -m 600 /dev/stdin /etc/slurm/slurmdbd.conf <<END
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageLoc=jobs
StorageUser=keeper
StoragePass=hunter2
PurgeJobAfter=12months
END
"""
AS_ROOT = "[Service]\nUser=root\nGroup=root\n"
POLICY = """set -e
add() { sacctmgr -i add "$@"; }
add qos spare PreemptMode=cancel GraceTime=90 UsageFactor=0.5 UsageThreshold=0.2
add qos debug Priority=10 MaxWall=30 MaxTRESPerUser=gres/gpu=1,mem=2G MaxSubmitJobsPerUser=5 \\
    Preempt=spare Flags=NoDecay
add account science Fairshare=10 Description="natural: science" Organization=faculty
add account vision Parent=science GrpTRES=gres/gpu:v100=4,mem=1536M QOS=normal,debug \\
    DefaultQOS=normal MaxWall=7-0
add account teaching Fairshare=parent QOS=+spare
add user demo Account=vision,teaching DefaultAccount=vision MaxJobs=4
add user admin Account=teaching AdminLevel=Operator
add user admin Account=vision Partition=debug
add coordinator Account=vision Names=admin
reserve() { scontrol create ReservationName="$@"; }
reserve class Nodes=node2 Users=demo,root StartTime=now Duration=4:00:00 Flags=WEEKLY,IGNORE_JOBS
reserve deadline NodeCnt=1 Accounts=vision StartTime=now+10days Duration=1-0 Flags=OVERLAP
reserve floating Nodes=node2 Users=root StartTime=now+20days Duration=5 Flags=TIME_FLOAT,OVERLAP
"""
LISTINGS = {
    "accounts": "sacctmgr dump physics file=/root/dump >/dev/null && cat /root/dump",
    "qos": "sacctmgr --parsable2 show qos",
    "reservations": "scontrol show reservations",
}


@pytest.fixture(scope="session", autouse=True)
def by_hand(lab, tmp_path_factory):
    def build(name, root):
        daemons = f"{'slurmdbd ' * (name == 'node0')}{daemon_of(name)}"
        install(root, f"munge slurm-client {daemons} {'mariadb-server' * (name == 'node0')}")
        root.output("mkdir -p /var/spool/slurmctld /var/spool/slurmd")
        if name == "node0":
            root.output(DATABASE)
            for daemon in daemons.split():
                root.write(f"/etc/systemd/system/{daemon}.service.d/site.conf", AS_ROOT)
            start(lab, root, FILES, "slurmdbd")
            root.wait_for("sacctmgr -n show cluster", "")
        start(lab, root, FILES, daemon_of(name))

    on_each(lab, build)
    head, scratch = lab.root("node0"), tmp_path_factory.mktemp("site")
    head.wait_for("sinfo --noheader --format=%T,%D", "idle,2")
    head.output(POLICY)
    # Or slurmctld would not save its accounts for 5 minutes, and the rehearsal would wait for that.
    head.output("scontrol reconfigure")
    for name, command in LISTINGS.items():
        (scratch / name).write_text(head.output(command))
    return import_cluster(lab, scratch, *(f"--{name}={name}" for name in LISTINGS))
