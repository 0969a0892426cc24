"""The unusual samples, and the files, accounts and reservations that an import brings along."""

import pytest
import yaml

from importkit import SAMPLES, there_and_back, write
from slurmwright._base.faults import Refusal
from slurmwright._importer.command import Listings, inventory_files

UNUSUAL = SAMPLES.with_name("unusual")
MAIN = (
    "ClusterName=Lab\nSlurmctldHost=head\nNodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n"
)
WITH_DATABASE = {
    "slurm.conf": f"{MAIN}AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=head\n",
    "slurmdbd.conf": "DbdHost=head\nStorageUser=slurm\nStoragePass=hunter2\nPurgeJobAfter=12months\n",
    "qos": "Name|Priority|GraceTime|Preempt|MaxTRESPU|UsageThres\nnormal|0|00:00:00|||\n"
    "debug|10|00:01:30|normal|gres/gpu=1,mem=1.50G|0.2\n",
    "dump": """# A comment
Cluster - 'lab':Fairshare=1:QOS='normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'science':Description='{{ x }}: y':DefaultQOS='debug':Fairshare=10:QOS='debug'
Account - 'two words':Description='two words':Organization='two words':Fairshare=1
Parent - 'science'
Account - 'vision':Fairshare=2147483647:GrpTRES=gres/gpu:v100=4:MaxWallDurationPerJob=60:QOS='debug,normal'
User - 'Ada':DefaultAccount='vision':Fairshare=1:QOS='+normal'
Parent - 'vision'
User - 'Ada':DefaultAccount='vision':Fairshare=1:MaxJobs=4
User - 'bob':Partition='main':DefaultAccount='vision':Fairshare=1
Parent - 'two words'
User - 'eve':DefaultAccount='two words':Fairshare=1
""",
}
RESERVATION = """\
ReservationName={} StartTime=2027-01-04T08:00:00 EndTime=2027-01-04T12:00:00 Duration=04:00:00
   Nodes=n2 NodeCnt=1 CoreCnt=2 Features=(null) PartitionName=(null) Flags={}
   TRES=cpu=2
   Users={} Groups=(null) Accounts=(null) Licenses=(null) State=INACTIVE BurstBuffer=(null)

"""


def imported(folder, files):
    listed = [folder / name if name in files else None for name in ("dump", "qos", "reservations")]
    written, lines = inventory_files(write(folder, files), Listings(*listed))
    return yaml.safe_load(written["group_vars/all.yml"].replace("!unsafe ", "")), "\n".join(lines), written


@pytest.mark.parametrize(
    ("name", "file", "words"),
    [
        ("gres-order", "slurm.conf", "Gres=gpu:t4:1,gpu:v100:2"),
        ("mig-autodetect", "gres.conf", "NodeName=gpu1 AutoDetect=nvml"),
        ("localhost", "slurm.conf", "\nSlurmctldHost=localhost\n"),
        ("localhost", "slurm.conf", "\nNodeName=localhost CPUs=2 "),
    ],
)
def test_an_unusual_cluster_comes_back_as_it_was(tmp_path, name, file, words):
    assert words in there_and_back(UNUSUAL / name, tmp_path)[file]


def test_dynamic_nodes_are_left_to_list():
    files, lines = inventory_files(UNUSUAL / "dynamic-nodes/slurm.conf")
    assert "List the hosts in slurm_compute" in "\n".join(lines)
    variables = yaml.safe_load(files["group_vars/all.yml"])
    assert (variables["slurm_config"]["MaxNodeCount"], list(variables["slurm_partitions"])) == (64, ["main"])


def test_a_wildcard_in_an_include_is_refused():
    with pytest.raises(Refusal, match=r"slurm.conf:7: Slurm does not expand \*"):
        inventory_files(UNUSUAL / "wildcard-include/slurm.conf")


def test_scripts_come_along_and_are_not_read_as_an_inventory(tmp_path):
    files = {
        "slurm.conf": f"{MAIN}Prolog=/etc/slurm/prolog.d/*\nEpilog=/opt/site/epilog\nJobSubmitPlugins=lua\n",
        "prolog.d/a": "#!/bin/sh\r\nnode[1:99999999]\r\n",
        "epilog": "#!/bin/sh\n",
        "job_submit.lua": "return 0\n",
    }
    assert "Digest of slurm_files" in there_and_back(write(tmp_path / "old", files), tmp_path)["slurm.conf"]
    variables = yaml.safe_load((tmp_path / "inventory/group_vars/all.yml").read_text())
    assert list(variables["slurm_files"]) == ["prolog.d/a", "/opt/site/epilog", "job_submit.lua"]
    assert (tmp_path / "inventory/files/prolog.d/a").read_bytes() == b"#!/bin/sh\nnode[1:99999999]\n"


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("/etc/slurm/prolog", "#!/bin/sh\nDB_PASS=hunter2\n", "it holds a password"),
        ("/etc/slurm/prolog", b"\x7fELF\0", "is not UTF-8 text"),
        ("/etc/slurm/prolog", "true\n", "it does not start with #!"),
        ("/home/admin/prolog", "#!/bin/sh\n", "slurm_files writes only in"),
        ("/opt/site/other", "#!/bin/sh\n", "no copy of it lies beside slurm.conf"),
    ],
)
def test_a_script_that_cannot_come_along_is_named(tmp_path, path, text, reason):
    variables, report, written = imported(tmp_path, {"slurm.conf": f"{MAIN}Prolog={path}\n", "prolog": text})
    assert reason in report
    assert "slurm_files" not in variables
    assert "hunter2" not in str(written)


def test_accounts_and_qos_are_declared_as_they_act(tmp_path):
    variables, report, written = imported(tmp_path, WITH_DATABASE)
    assert variables["slurm_qos"] == {
        "debug": {
            "Priority": 10,
            "GraceTime": 90,
            "MaxTRESPerUser": "gres/gpu=1,mem=1536M",
            "UsageThreshold": "0.2",
        }
    }
    assert variables["slurm_accounts"] == {
        "science": {
            "Description": "{{ x }}: y",
            "DefaultQOS": "debug",
            "Fairshare": 10,
            "QOS": "debug",
            "Users": ["Ada"],
        },
        "vision": {
            **{"Parent": "science", "Fairshare": "parent", "GrpTRES": "gres/gpu:v100=4", "MaxWall": "60"},
            **{
                "QOS": "debug,normal",
                "DefaultQOS": "debug",
                "Users": {"Ada": {"MaxJobs": 4, "Default": True}, "bob": {"Partition": ["main"]}},
            },
        },
    }
    for left in (
        "QOS=+normal of the user Ada",
        "'two words'",
        "eve in",
    ):
        assert left in report
    assert variables["slurm_config"]["AccountingStorageEnforce"] is None
    assert '!unsafe "{{ x }}: y"' in written["group_vars/all.yml"]
    assert "hunter2" not in str(written)


def test_listings_as_windows_saves_them_give_the_same(tmp_path):
    saved = {
        name: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() for name, text in WITH_DATABASE.items()
    }
    assert imported(tmp_path / "a", saved)[0] == imported(tmp_path / "b", WITH_DATABASE)[0]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"dump": "Cluster - 'other'\n"}, "it is the dump of other, and this cluster is lab"),
        ({"dump": WITH_DATABASE["qos"]}, "dump:1: this is no line of a dump"),
        ({"dump": WITH_DATABASE["dump"][:-30]}, "dump:14: this is no line of a dump"),
        ({"dump": ""}, "it holds no cluster"),
        ({"qos": "      Name   Priority\n"}, "Make it with sacctmgr --parsable2 show qos"),
        ({"slurmdbd.conf": "StorageUser=root\n"}, "with a StorageUser of its own"),
        ({"slurm.conf": MAIN}, "slurm.conf names no slurmdbd"),
        ({"reservations": "slurm_load_reservations error"}, "it lists no reservation"),
    ],
)
def test_a_wrong_listing_is_refused(tmp_path, changed, message):
    with pytest.raises(Refusal, match=message):
        imported(tmp_path, WITH_DATABASE | changed)


def test_reservations_are_declared_if_they_can_be(tmp_path):
    shown = [
        ("class", "WEEKLY,SPEC_NODES", "ada"),
        ("float", "TIME_FLOAT", "ada"),
        ("but", "SPEC_NODES", "-ada"),
    ]
    listing = "".join(RESERVATION.format(*each) for each in shown)
    variables, report, _ = imported(tmp_path, {"slurm.conf": MAIN, "reservations": listing})
    times = {"StartTime": "2027-01-04T08:00:00", "Duration": "04:00:00"}
    assert variables["slurm_reservations"] == {
        "class": {"Nodes": "n2", "Users": "ada", **times, "Flags": ["WEEKLY"]}
    }
    assert "- the reservation float\n- the reservation but" in report
